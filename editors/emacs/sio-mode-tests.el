;;; sio-mode-tests.el --- Tests of sio-mode  -*- lexical-binding: t; -*-

;;; Commentary:

;; With Eglot installed, and sio on the PATH:
;;   emacs --batch -L . -l sio-mode-tests.el -f ert-run-tests-batch-and-exit

;;; Code:

(require 'ert)
(require 'sio-mode)

(defmacro sio-test-with (text &rest body)
  "Run BODY in a sio buffer that holds TEXT."
  (declare (indent 1))
  `(with-temp-buffer
     (insert ,text)
     (sio-mode)
     (font-lock-ensure)
     ,@body))

(ert-deftest sio-files-open-in-the-mode ()
  (should (eq (assoc-default "steps.sio" auto-mode-alist #'string-match) 'sio-mode)))

(ert-deftest sio-highlights ()
  (pcase-dolist (`(,text ,word ,face)
                 '(("type Row = Int" "type" font-lock-keyword-face)
                   ("type Row = Int" "Row" font-lock-type-face)
                   ("typed' x = 1" "typed'" font-lock-function-name-face)
                   ("x = if a then letter else b" "then" font-lock-keyword-face)
                   ("x = if a then letter else b" "letter" nil)
                   ("x = f type" "type" nil)
                   ("x = r.in" "in" default)
                   ("x = { in = 1 }" "in" default)
                   ("x = [1..Top]" "Top" font-lock-type-face)
                   ("x = Time.add 1.5min t" "Time" font-lock-constant-face)
                   ("x = Time.add 1.5min t" "1.5min" font-lock-constant-face)
                   ("x = s |> streamMap f" "streamMap" font-lock-builtin-face)
                   ("rule (reorder) r s when ordered s: a ==> b" "when" font-lock-keyword-face)
                   ("x = \"a \\\" -- b\" ++ c" "-- b" font-lock-string-face)
                   ("x = \\\"a\" -> b" "b" nil)
                   ("x = a - 1 -- why" "why" font-lock-comment-face)
                   ("-- | About\nx = 1" "About" font-lock-doc-face)
                   ("x = {- a {- b -}\n still -} after" "still" font-lock-comment-face)
                   ("x = {- a {- b -}\n still -} after" "after" nil)))
    (sio-test-with text
      (goto-char (point-min))
      (search-forward word)
      (dolist (place (list (match-beginning 0) (1- (match-end 0))))
        (should (equal (list text word (get-text-property place 'face)) (list text word face)))))))

(ert-deftest sio-indents-the-last-line ()
  (pcase-dolist (`(,text ,column)
                 '(("main = source\n|> f" 2) ("main = source\n  |> f\n|> g" 2) ("f x = case x of -- why\nA -> 1" 2)
                   ("f x\n| a = 1" 2) ("x =\n  { a = (1, 2)\n, b" 2) ("x = 1\n    y = 2" 0)))
    (sio-test-with text
      (sio-indent-line)
      (should (equal (list text (current-indentation)) (list text column))))))

(ert-deftest sio-lists-each-declaration-once ()
  (sio-test-with "import A\ntype T = Int\nf :: T -> T\nf 0 = 1\nf n = n\nmain = f\n"
    (should (equal (mapcar #'car (sio--index)) '("Types" "f" "main")))))

(ert-deftest sio-formats-unless-there-is-an-error ()
  (sio-test-with "x=[1,\"é\"]"
    (sio-format-buffer)
    (should (equal (buffer-string) "x = [1, \"é\"]\n")))
  (sio-test-with "x=(1"
    (should (string-match-p "never closed" (cadr (should-error (sio-format-buffer) :type 'user-error))))
    (should (equal (buffer-string) "x=(1"))))

(ert-deftest sio-eglot-starts-the-server ()
  (require 'eglot)
  (let* ((folder (make-temp-file "sio" t))
         (file (make-temp-file (expand-file-name "program" folder) nil ".sio" "answer = 6 * 7.0\n")))
    (unwind-protect
        (with-current-buffer (find-file-noselect file)
          (let* ((server (apply #'eglot--connect (eglot--guess-contact)))
                 (hover (jsonrpc-request server :textDocument/hover (eglot--TextDocumentPositionParams)
                                         :timeout 60)))
            (eglot-shutdown server)
            (should (string-match-p "answer :: Float" (format "%s" hover)))))
      (delete-directory folder t))))

;;; sio-mode-tests.el ends here
