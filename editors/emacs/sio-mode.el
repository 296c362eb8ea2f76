;;; sio-mode.el --- Major mode for the sio stream language  -*- lexical-binding: t; -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "27.1"))
;; Keywords: languages

;;; Commentary:

;; Highlighting, comments, indentation and an index for .sio files, with
;; commands that format, check and plan.  `M-x eglot' starts `sio lsp'.

;;; Code:

(require 'imenu)
(require 'seq)

(defgroup sio nil
  "The sio stream language."
  :group 'languages)

(defcustom sio-program "sio"
  "The sio program."
  :type 'string
  :risky t)

(defconst sio--indent 2)

;;;; Highlighting

(defvar sio-mode-syntax-table
  (let ((table (make-syntax-table)))
    (dolist (character (string-to-list "+*/^<>=|&$:?.@`"))
      (modify-syntax-entry character "." table))
    (modify-syntax-entry ?' "_" table)
    (modify-syntax-entry ?{ "(}1nb" table)
    (modify-syntax-entry ?} "){4nb" table)
    (modify-syntax-entry ?- ". 123" table)
    (modify-syntax-entry ?\n ">" table)
    table))

(defconst sio--syntax-propertize
  (syntax-propertize-rules
   ;; Outside a string, a backslash begins a lambda and escapes nothing.
   ("\\\\" (0 (unless (nth 3 (save-excursion (syntax-ppss (match-beginning 0))))
                (string-to-syntax "."))))))

(defconst sio--name "[a-z_][[:alnum:]_']*")
(defconst sio--capital "[A-Z][[:alnum:]_']*")

(defconst sio-font-lock-keywords
  `(("^\\(import\\|type\\|data\\|rule\\|foreign\\)\\_>" . font-lock-keyword-face)
    ("^rule\\_>" ("\\_<\\(reorder\\|reshape\\|when\\|ordered\\)\\_>"
                  (save-excursion (skip-chars-forward "^:\n") (point)) nil (1 font-lock-keyword-face)))
    ;; A field may be named like a keyword or a type.
    (,(concat "\\_<\\(" sio--capital "\\)\\.\\(?:" sio--name "\\)") 1 font-lock-constant-face)
    ("[^.]\\(\\(?:\\.[[:alpha:]_][[:alnum:]_']*\\)+\\)" 1 'default)
    ("[{,] *\\([[:alpha:]_][[:alnum:]_']*\\) *\\(?:::\\|=[^=>]\\)" 1 'default)
    (,(regexp-opt '("if" "then" "else" "case" "of" "let" "in" "where") 'symbols) . font-lock-keyword-face)
    (,(concat "^" sio--name) . font-lock-function-name-face)
    (,(regexp-opt '("True" "False" "Nothing" "otherwise") 'symbols) . font-lock-constant-face)
    (,(concat "\\_<stream" sio--capital) . font-lock-builtin-face)
    (,(concat "\\_<" sio--capital) . font-lock-type-face)
    ("\\_<[0-9][0-9_]*\\(?:\\.[0-9][0-9_]*\\)?\\(?:[eE][-+][0-9]\\)?[[:alnum:]_]*" . font-lock-constant-face)
    ("|>\\|==>\\|\\$" . font-lock-builtin-face)))

(defun sio--syntactic-face (state)
  "The face of the string or comment that the parser's STATE is in."
  (cond ((nth 3 state) 'font-lock-string-face)
        ((save-excursion (goto-char (nth 8 state)) (looking-at-p "-- |")) 'font-lock-doc-face)
        (t 'font-lock-comment-face)))

;;;; Indentation

(defun sio--likely-indentation ()
  "Where the line at point most likely belongs."
  (save-excursion
    (back-to-indentation)
    (let ((bracket (and (looking-at-p "[],)}]") (nth 1 (syntax-ppss))))
          (continues (looking-at-p "[|$]\\|where\\_>")))
      (if bracket
          (goto-char bracket)
        (forward-comment (- (point))))
      (cond (bracket (current-column))
            ((bobp) 0)
            ((or (looking-back "\\(?: =\\|->\\|::\\|\\_<\\(?:of\\|where\\|let\\|then\\|else\\)\\|^rule .*:\\)"
                               (line-beginning-position))
                 (and continues (progn (back-to-indentation) (not (looking-at-p "[|$]")))))
             (+ (current-indentation) sio--indent))
            (t (current-indentation))))))

(defun sio-indent-line ()
  "Indent the line to where it most likely belongs; if repeated, one step less."
  (interactive)
  (let* ((repeated (and (eq this-command 'indent-for-tab-command) (eq last-command this-command)))
         (column (if (and repeated (> (current-indentation) 0))
                     (max 0 (- (current-indentation) sio--indent))
                   (sio--likely-indentation))))
    (if (<= (current-column) (current-indentation))
        (indent-line-to column)
      (save-excursion (indent-line-to column)))))

;;;; Commands

(defun sio-format-buffer ()
  "Format the buffer with `sio fmt'.  One with a syntax error stays as it is."
  (interactive)
  (let ((output (generate-new-buffer " *sio fmt*"))
        (coding-system-for-read 'utf-8-unix)
        (coding-system-for-write 'utf-8-unix))
    (unwind-protect
        (save-restriction
          (widen)
          (if (eql 0 (call-process-region nil nil sio-program nil output nil "fmt" "-"))
              (replace-buffer-contents output)
            (user-error "%s" (with-current-buffer output (car (split-string (buffer-string) "\n"))))))
      (kill-buffer output))))

(defun sio--compile (command)
  "Run that COMMAND of sio on the buffer's file."
  (unless buffer-file-name
    (user-error "Save the program first"))
  (compile (mapconcat #'shell-quote-argument (list sio-program command (file-local-name buffer-file-name)) " ")))

(defun sio-check ()
  "List the program's errors."
  (interactive)
  (sio--compile "check"))

(defun sio-plan ()
  "Show where each operator would run, and why."
  (interactive)
  (sio--compile "plan"))

;;;; The mode

(defvar sio-mode-map
  (let ((map (make-sparse-keymap)))
    (define-key map (kbd "C-c C-f") #'sio-format-buffer)
    (define-key map (kbd "C-c C-c") #'sio-check)
    (define-key map (kbd "C-c C-p") #'sio-plan)
    map))

(defconst sio--imenu
  `(("Types" ,(concat "^\\(?:type\\|data\\) +\\(" sio--capital "\\)") 1)
    ("Rules" ,(concat "^rule +\\(?:([a-z]+) +\\)?\\(" sio--name "\\)") 1)
    (nil ,(concat "^\\(" sio--name "\\)") 1))
  "The last entry also meets keywords and later clauses, which `sio--index' drops.")

(defun sio--index ()
  "The buffer's declarations, for `imenu'."
  (let ((seen (list "import" "type" "data" "rule" "foreign")))
    (seq-filter (lambda (entry) (unless (member (car entry) seen) (push (car entry) seen)))
                (imenu--generic-function sio--imenu))))

;;;###autoload
(define-derived-mode sio-mode prog-mode "sio"
  "Major mode for the sio stream language."
  (setq-local font-lock-defaults
              '(sio-font-lock-keywords nil nil nil nil (font-lock-syntactic-face-function . sio--syntactic-face)))
  (setq-local syntax-propertize-function sio--syntax-propertize)
  (setq-local comment-start "-- ")
  (setq-local comment-start-skip "\\(?:--+\\|{-\\)[ \t]*")
  (setq-local comment-end-skip "[ \t]*\\(?:-}\\|\\s>\\)")
  (setq-local imenu-create-index-function #'sio--index)
  (setq-local indent-line-function #'sio-indent-line)
  ;; Indentation carries meaning, so lines that are already written are never moved unasked.
  (setq-local indent-region-function #'ignore)
  (setq-local electric-indent-inhibit t)
  (setq-local indent-tabs-mode nil)
  (setq-local tab-width 8)
  (setq-local fill-column 120))

;;;###autoload
(add-to-list 'auto-mode-alist '("\\.sio\\'" . sio-mode))

(defvar eglot-server-programs)
(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs `(sio-mode . ,(lambda (&rest _) (list sio-program "lsp")))))

(provide 'sio-mode)
;;; sio-mode.el ends here
