" Highlighting for .sio files. Add editors/vim to 'runtimepath' to use it.
if exists('b:current_syntax')
  finish
endif

syntax keyword sioKeyword if then else case of let in where
syntax match sioKeyword /^\%(import\|type\|data\|rule\|foreign\)\>/
syntax match sioStream /\<stream\u\w*\>/
syntax match sioType /\<\u\w*\>/
syntax match sioNumber /\<\%(0x[0-9a-fA-F_]\+\|\d[0-9_]*\%(\.\d[0-9_]*\)\=\%([eE][-+]\=\d\+\)\=\%(ns\|us\|ms\|s\|min\|h\|d\)\=\)\>/
syntax region sioString start=/"/ skip=/\\./ end=/"/ oneline
syntax match sioComment /--.*$/
syntax region sioBlockComment start=/{-/ end=/-}/ contains=sioBlockComment

highlight default link sioKeyword Keyword
highlight default link sioStream Function
highlight default link sioType Type
highlight default link sioNumber Number
highlight default link sioString String
highlight default link sioComment Comment
highlight default link sioBlockComment Comment

let b:current_syntax = 'sio'
