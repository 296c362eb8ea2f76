/* Code that parses, but probably not as it was meant: `max(a, b)`, `xs[0]`, `not a > b`. Each may be valid, so it is an
 * error only once types clash because of it. Then it is reported instead of the clash. */
#pragma once

#include "compiler/types/call.h"

/* Looks over a call that has been checked, but whose result has not yet been held against what is expected. */
void slips_review_call(Call *call);

/* Notes a use of a name, at that type, if other languages mean something else by it. */
void slips_review_name(Checker *checker, const AstExpr *name, const CheckedType *type);

/* Reports `\x -> e :: T`, if T cannot be the type of the whole lambda. */
bool slips_report_annotation(Checker *checker, const AstExpr *annotated, const CheckedType *type);

/* Rewords the error if the type, which is optional and is at fault, came from a slip. */
bool slips_blame(Checker *checker, Diagnostic *error, const CheckedType *type);

/* Warns of the likeliest slips that caused no error. */
void slips_warn(Checker *checker);

/* Takes back the diagnostics from `first` on that lie in the span, since they follow from another. */
void slips_withdraw(Checker *checker, size_t first, Span span);

/* The argument at `index` is one too many: before it, the function has given `result`. */
void slips_report_surplus(const Call *call, size_t index, const CheckedType *result);

/* As in `streamMap f |> streamFilter p`: what is piped in is a step that has no input of its own. */
bool slips_pipes_a_step(const Argument *argument);

/* Improves the hint for an argument of the wrong type, if the way in which it is written shows a known slip. */
void slips_advise(const Call *call, const Argument *argument, Diagnostic *error);

void slips_warn_of_bare_duration(const Call *call, const Argument *argument);
