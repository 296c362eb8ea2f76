" Highlighting for .sio files.
if exists('b:current_syntax')
  finish
endif

syntax iskeyword @,48-57,_,39
" Block comments nest, so only the start of the file says whether a line is in one.
syntax sync fromstart

" Where two items begin at one place, the later wins; a keyword wins over all of them.
syntax match sioOperator /\%(\%(--\)\@![-+*\/^<>=|&$:?.@\\]\)\+/
syntax match sioOperator /`\%(\u\k*\.\)\=\k\+`/
syntax match sioDefinition /^[a-z_]\k*/
syntax match sioKeyword /^\%(import\|type\|data\|foreign\)\>/
syntax region sioRuleHead matchgroup=sioKeyword start=/^rule\>/ matchgroup=sioOperator end=/:/ oneline
      \ contains=sioRuleWord
syntax keyword sioRuleWord contained reorder reshape when ordered
syntax match sioType /\<\u\k*/
syntax match sioModule /\<\u\k*\.\ze\h/
syntax match sioStream /\<stream\u\k*/
syntax match sioField /\.\h\k*/
syntax match sioOperator /\.\./
syntax match sioKeyword /\<\%(if\|then\|else\|case\|of\|let\|in\|where\)\>/
syntax match sioField /\%([{,]\s*\)\@20<=\h\k*\ze\s*\%(::\|=[=>]\@!\)/
syntax match sioConstant /\<\%(True\|False\|Nothing\|otherwise\)\>/
syntax match sioNumber /\<\d[0-9_]*\%(\.\d[0-9_]*\)\=\%([eE][-+]\=\d[0-9_]*\)\=\%(ns\|us\|ms\|s\|min\|h\|d\)\=\>/
syntax match sioNumber /\<0[xX][0-9a-fA-F_]\+\>/

syntax region sioString start=/"/ end=/"\|$/ contains=sioEscape,sioBadEscape
syntax match sioBadEscape contained /\\./
syntax match sioEscape contained /\\\%([ntr0\\"']\|u{\x\+}\)/

syntax keyword sioTodo contained TODO FIXME
syntax match sioComment /--.*/ contains=sioTodo,@Spell
syntax match sioDocComment /-- |.*/ contains=sioTodo,@Spell
syntax region sioBlockComment start=/{-/ end=/-}/ contains=sioBlockComment,sioTodo,@Spell

highlight default link sioOperator Operator
highlight default link sioDefinition Identifier
highlight default link sioKeyword Keyword
highlight default link sioRuleWord Keyword
highlight default link sioType Type
highlight default link sioModule Include
highlight default link sioStream Function
highlight default link sioConstant Constant
highlight default link sioNumber Number
highlight default link sioString String
highlight default link sioEscape SpecialChar
highlight default link sioBadEscape Error
highlight default link sioTodo Todo
highlight default link sioComment Comment
highlight default link sioDocComment SpecialComment
highlight default link sioBlockComment Comment

let b:current_syntax = 'sio'
