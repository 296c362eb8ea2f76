" Settings for .sio files: comments, `gf` on an import, `:make`, and `:SioFormat`.
if exists('b:did_ftplugin')
  finish
endif
let b:did_ftplugin = 1

setlocal expandtab shiftwidth=2 softtabstop=2 tabstop=8 textwidth=120
setlocal comments=s1fl:{-,mb:-,ex:-},:-- commentstring=--\ %s formatoptions-=t formatoptions+=cqj
setlocal iskeyword+=39 suffixesadd=.sio include=^import
setlocal makeprg=sio\ check\ %:S errorformat=%f:%l:%c:\ %trror:\ %m,%f:%l:%c:\ %tarning:\ %m,%-G\ %.%#,%-G

command! -buffer -bar SioFormat call sio#format()

let b:undo_ftplugin = 'setlocal expandtab< shiftwidth< softtabstop< tabstop< textwidth< comments< commentstring<'
      \ . ' formatoptions< iskeyword< suffixesadd< include< makeprg< errorformat< | delcommand SioFormat'
