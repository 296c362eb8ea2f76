" Passes the buffer through `sio fmt`. If that fails, the buffer stays as it is.
function! sio#format() abort
  let before = getline(1, '$')
  let after = systemlist('sio fmt -', before)
  if v:shell_error
    echohl ErrorMsg
    echomsg get(after, 0, 'sio fmt failed')
    echohl None
  elseif after !=# before
    let view = winsaveview()
    call setline(1, after)
    silent call deletebufline('%', len(after) + 1, '$')
    call winrestview(view)
  endif
endfunction
