/* A program whose names are resolved and whose types are known: the syntax trees of its modules, with their
 * `checked` slots filled. The context's arena owns all of it.
 *
 * If no error was reported, every variable left in a type is one of the `variables` of a definition, rule or data
 * type that encloses the place. The rest have become Int, a closed record or SHAPE_UNDECIDED. */
#pragma once

#include "compiler/types/checked_type.h"

typedef struct Module Module;
typedef VECTOR(Module *) ModuleList;
typedef struct CheckedDeclaration Definition;
typedef VECTOR(Definition *) DefinitionList;

typedef enum {
    BINDING_LOCAL,       /* A name in a pattern, or a rule's parameter. */
    BINDING_DEFINITION,  /* An AST_DEFINITION, at top level or in a block. */
    BINDING_PRIMITIVE,   /* An AST_FOREIGN of the library, whose foreign_symbol names the primitive. */
    BINDING_CONSTRUCTOR, /* Its type arguments are those of its data type. */
} BindingKind;

/* What a name means. All uses of one name point to the same binding. */
typedef struct {
    BindingKind kind;
    Symbol name;
    Span span;
    CheckedType *type;
    Definition *definition; /* What declares it. For a local, the AST_BINDING whose pattern has it, or NULL. */
    bool is_used;

    /* BINDING_CONSTRUCTOR */
    const TypeDefinition *data;
    size_t tag;             /* Its place in the declaration. */
    CheckedTypeList fields; /* In terms of the data type's variables. */
} Binding;

typedef VECTOR(Binding *) BindingList;

/* An AST_DATA or an AST_ALIAS. */
struct TypeDefinition {
    AstDeclaration *declaration;
    Symbol name;
    Module *module;
    CheckedTypeList variables; /* One for each parameter. */
    CheckedType *type;         /* The data type at those variables, or what the alias stands for. */
    BindingList constructors;
    bool is_recursive; /* It refers to itself, perhaps through others, and never at growing arguments. */
    unsigned unmet;    /* The needs that its fields cannot meet, whatever its arguments. */

    /* The checker's own. */
    size_t index; /* In its module. */
    bool is_expanding;
};

typedef struct CheckedExpr {
    CheckedType *type; /* An AST_OPERATOR has one too: that of a function of two arguments. */

    /* AST_VARIABLE and AST_CONSTRUCTOR */
    Binding *binding;
    CheckedTypeList type_arguments; /* One for each of the definition's `variables`, within its own group too. */
} CheckedExpr;

typedef struct CheckedPattern {
    CheckedType *type;
    Binding *binding; /* What a name or `name@` binds; or the constructor that it matches. */
} CheckedPattern;

/* Definitions that need each other. Members of a recursive group have function types, though one may be written
 * without parameters, as in `size = sum . map sizeOfChild`. */
typedef struct {
    DefinitionList members; /* In the order written. */
    bool is_recursive;
} DefinitionGroup;

typedef VECTOR(DefinitionGroup) DefinitionGroupList;

/* The definitions of a file, a `let` or a `where`. */
typedef struct {
    DefinitionList definitions; /* In the order written. */
    DefinitionGroupList groups; /* Each comes after those that it uses. */
    Definition *current;        /* The checker's own. */
} DefinitionBlock;

/* Of an AST_DEFINITION, AST_BINDING, AST_FOREIGN or AST_RULE. */
struct CheckedDeclaration {
    AstDeclaration *declaration;
    Module *module;
    DefinitionBlock *block;       /* NULL for a rule. */
    const DefinitionGroup *group; /* Likewise. */
    bool is_top_level;
    bool is_recursive;
    Binding *binding;          /* NULL for an AST_BINDING or a rule. */
    CheckedType *type;         /* Of a rule: that of both sides. */
    CheckedTypeList variables; /* Those that it quantifies; an AST_BINDING has none. */
    BindingList parameters;    /* Of a rule. */
    bool *must_be_ordered;     /* Beside `parameters`. */

    /* The checker's own. */
    size_t index;     /* Among the definitions being grouped. */
    uint32_t level;   /* Of its variables. */
    bool is_repeated; /* Another of its name may have the clauses that it lacks. */
    bool is_garbled;  /* It has a keyword of another language, so it was not parsed as it was meant. */
    bool is_open;     /* Its body is being checked, so a use is at its own type. */
    AstExprList uses; /* Where its body names definitions of the same block. */
};

/* The names of values and constructors (to a Binding), and of types (to a TypeDefinition). */
typedef enum { NAMESPACE_VALUE, NAMESPACE_TYPE, NAMESPACE_COUNT } Namespace;

typedef struct {
    Table by_name[NAMESPACE_COUNT];
    SymbolList listed[NAMESPACE_COUNT];
} NameSet;

/* Which folder of the library a module is in, and so what programs see of it. */
typedef enum { EXPOSED_NOT, EXPOSED_QUALIFIED, EXPOSED_BARE } Exposure;

struct Module {
    Symbol name; /* NULL for the main file. */
    Exposure exposure;
    AstModule *ast;
    bool is_library;
    bool is_incomplete; /* It or an import could not be read whole, so a name may be missing for that reason. */
    ModuleList imports;
    VECTOR(TypeDefinition *) types; /* In the order written. */
    DefinitionBlock block;
    NameSet names;        /* All that it declares. */
    NameSet public_names; /* Of a library module: what programs may use as `Name.x`. */
};

typedef struct CheckedProgram {
    ModuleList modules; /* Each comes after those that it imports, and the library first. */
    Module *main;
    DefinitionList sinks; /* The main file's top-level Sinks, in the order written. */
    DefinitionList rules; /* The library's, then the program's. */
    NameSet core;         /* The names that are bare everywhere, in the library too. */
    NameSet prelude;      /* The library's names that programs may use bare. */
    const TypeDefinition *bool_type, *maybe_type;
    uint64_t walk_count; /* The checker's own: how many walks over its types there have been. */
} CheckedProgram;

/* A program as an editor has it. */
typedef struct {
    const Source *main;
    Table unsaved; /* From a path to the Source that stands in for that file. */
    Symbol hole;   /* Optional: stands for a name or field that is still being typed, and so fits anywhere. */
} Draft;

/* Parses and checks `main`, its imports and the library. Never NULL; after errors, slots may be NULL and types
 * SHAPE_ERROR. */
CheckedProgram *check_program(Context *context, const Source *main);

/* The same in two steps, for those who check many programs. The library is a program with no `main`. Any number of
 * drafts can be checked against it, one at a time, each in a context that extends the library's. */
CheckedProgram *check_library(Context *context);
CheckedProgram *check_draft(Context *context, CheckedProgram *library, const Draft *draft);

/* A definition of the library, public or not. NULL if there is none. */
Definition *checked_library_definition(Context *context, const CheckedProgram *program, const char *module,
                                       const char *name);

/* The definitions of a `let` or `where`, each group after those that it uses. */
DefinitionGroupList checked_groups(AstDeclarationList block);

/* Whether a body is always taken once it is reached: it has no guard, or the library's `otherwise`. */
bool checked_is_unconditional(const AstBody *body);

/* As a signature would state it: "Ord a => [a] -> Maybe a". */
const char *checked_show_signature(Context *context, const CheckedType *type);
