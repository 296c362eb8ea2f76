/* Refuses recursion at ever larger types, as in `data Nest a = Nest a (Nest [a])`. Programs are specialised to
 * concrete types, and these would need infinitely many. */
#pragma once

#include "compiler/types/checker.h"

/* Looks at the checker's specialisations from `first` on. */
void growth_check(Checker *checker, size_t first);
