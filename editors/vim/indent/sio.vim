" Indents a line as it is typed. Indentation carries meaning, so a line is moved only where its place is certain.
if exists('b:did_indent')
  finish
endif
let b:did_indent = 1

setlocal autoindent indentexpr=SioIndent(v:lnum) indentkeys=!^F,o,O,0<Bar>,0<,>,0),0],0}
let b:undo_indent = 'setlocal autoindent< indentexpr< indentkeys<'

if exists('*SioIndent')
  finish
endif

function! s:Code(number) abort
  return substitute(substitute(getline(a:number), '"\%([^"\\]\|\\.\)*"', '""', 'g'), '\s*--.*', '', '')
endfunction

function! s:Previous(number) abort
  let number = a:number - 1
  while number > 0 && s:Code(number) !~# '\S'
    let number -= 1
  endwhile
  return number
endfunction

function! s:IsText() abort
  return synIDattr(synID(line('.'), col('.'), 0), 'name') =~# 'Comment\|String\|Escape'
endfunction

" Under the bracket that is open, or under the `|` of a record update.
function! s:BracketIndent(number) abort
  call cursor(a:number, 1)
  let [line, column] = searchpairpos('[[({]', '', '[])}]', 'bnW', 's:IsText()')
  if line == 0
    return -1
  endif
  let is_update = getline(a:number) =~# '^\s*,' && getline(line)[column - 1] ==# '{' && getline(line + 1) =~# '^\s*| '
  return is_update ? indent(line + 1) : virtcol([line, column]) - 1
endfunction

function! SioIndent(number) abort
  let [line, previous] = [getline(a:number), s:Previous(a:number)]
  let [above, here] = [indent(previous), indent(a:number)]
  if previous == 0
    return -1
  elseif line =~# '^\s*[],)}]'
    return s:BracketIndent(a:number)
  elseif here > above
    return -1
  elseif s:Code(previous) =~# '\%(\s=\|->\|::\|\<of\|\<where\|\<let\|\<then\|\<else\|^rule\>.*:\)$'
    return above + shiftwidth()
  elseif here == above && line =~# '^\s*|' && s:Code(previous) !~# '^\s*|'
    return above + shiftwidth()
  endif
  return -1
endfunction
