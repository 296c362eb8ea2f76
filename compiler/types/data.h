/* Works out what a module's `type` and `data` declarations mean. */
#pragma once

#include "compiler/types/checker.h"

/* Completes the current module's TypeDefinitions, and gives their constructors types. */
void data_declare_module(Checker *checker);
