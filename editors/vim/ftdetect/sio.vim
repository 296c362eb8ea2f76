autocmd BufRead,BufNewFile *.sio setfiletype sio
