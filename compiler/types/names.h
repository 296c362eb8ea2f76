/* The names that modules declare, and which of them a module sees: its own, then its imports', then the library's. */
#pragma once

#include "compiler/types/checker.h"

/* A Binding or a TypeDefinition, by the namespace; or NULL. */
void *names_get(const NameSet *names, Namespace space, Symbol name);

/* Enters the current module's types, constructors, definitions and rules, as yet without types. */
void names_declare_module(Checker *checker);

/* Gives a declaration its Definition, in that block if there is one, and a Binding if it defines a name. */
Definition *names_define(Checker *checker, AstDeclaration *declaration, DefinitionBlock *block);

/* What a name means in `module`, apart from local names, or NULL. The second reports one that is ambiguous. */
void *names_meaning(const CheckedProgram *program, const Module *module, Namespace space, AstName name);
void *names_find(Checker *checker, const Module *module, Namespace space, AstName name);

/* Reports a name that means nothing, with the nearest one among those in sight and `others`. */
void names_report_unknown(Checker *checker, Namespace space, AstName name, SymbolList others);

Diagnostic *names_report_repeat(Checker *checker, AstName name, Span first);
void names_report_repeated_value(Checker *checker, const Binding *binding, const Binding *first);
