/* Each verifier accepts what the compiler makes, and finds a fault that is put there. */
#include "codegen/flat/specialise.h"
#include "codegen/flat/verify.h"
#include "codegen/ir/exports.h"
#include "codegen/ir/verify.h"
#include "compiler/core/verify.h"
#include "compiler/graph/elaborate.h"
#include "compiler/graph/verify.h"
#include "compiler/types/checked.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char text[] =
    "twice :: String -> (String, String)\n"
    "twice s = (s, s)\n"
    "main = streamSource \"in\" |> streamFilter (\\s -> s /= \"\") |> streamMap twice |> streamSink\n";

enum { SOURCE, FILTER, MAP, SINK };

static Context *context;
static const CheckedProgram *checked;
static Program *program;
static const Graph *graph;

static void compile(void)
{
    context = context_create();
    checked = check_program(context, source_from_text(context->arena, "test.sio", text, strlen(text)));
    ck_assert_uint_eq(context->error_count, 0);
    program = program_from_checked(context, checked);
    graph = elaborate_program(program);
    ck_assert_ptr_nonnull(graph);
}

static void clean_up(void)
{
    context_destroy(context);
}

#define expect_fault(fault, words)                                                                                     \
    ck_assert_msg(strstr((fault) ? (fault) : "", words), "the fault is %s", (fault) ? (fault) : "missed")

static Operator *operator_at(size_t vertex)
{
    return (Operator *)graph->vertices.items[vertex].op;
}

START_TEST(an_unresolved_name_is_found)
{
    ck_assert_pstr_eq(verify_ast(context->arena, checked), NULL);
    AstExpr *pair = checked->main->ast->declarations.items[1]->clauses.items[0]->bodies.items[0].result;
    pair->items.items[1]->checked->binding = NULL;
    ck_assert_pstr_eq(verify_ast(context->arena, checked), "test.sio:2:15: a name is not resolved");
}
END_TEST

START_TEST(an_operator_that_does_not_fit_its_row_is_found)
{
    ck_assert_pstr_eq(verify_graph(program, graph), NULL);
    Operator *map = operator_at(MAP), sound = *map;
    map->facts.may_tick = true;
    expect_fault(verify_graph(program, graph), "`twice`: its facts");
    *map = sound;
    map->arguments = EXPRS(program, expr_int(program, (Span){0}, 1));
    expect_fault(verify_graph(program, graph), "argument 1 does not fit its role");
    map->arguments.count = 0;
    expect_fault(verify_graph(program, graph), "number of arguments");
    map->kind = OPERATOR_JOIN;
    expect_fault(verify_graph(program, graph), "number of inputs");
    *map = sound;
    operator_at(SINK)->type = type_bool(program);
    expect_fault(verify_graph(program, graph), "its type");
    graph->vertices.items[SOURCE].consumers.count = 0;
    expect_fault(verify_graph(program, graph), "consumer");
}
END_TEST

START_TEST(a_stream_without_a_link_is_found)
{
    Deployment deployment = {graph, .node_of = (size_t[]){0, 0, 1, 1}};
    vector_push(context->arena, &deployment.nodes, {.name = "edge"});
    expect_fault(verify_deployment(program, &deployment), "on no node");
    vector_push(context->arena, &deployment.nodes, {.name = "cloud"});
    expect_fault(verify_deployment(program, &deployment), "no link");
    vector_push(context->arena, &deployment.links, {.from = 0, .to = 1});
    ck_assert_pstr_eq(verify_deployment(program, &deployment), NULL);
}
END_TEST

/* It retains its parameter once, and makes a pair. */
static FlatFunction *flat_twice(void)
{
    const Local *parameter = local_new(program, NULL, operator_at(FILTER)->type);
    const Expr *call = expr_apply(program, (Span){0}, operator_at(MAP)->arguments.items[0],
                                  EXPRS(program, expr_local(program, (Span){0}, parameter)));
    return specialise(specialiser_create(program), NULL, (LocalList){&parameter, 1, 1}, call);
}

START_TEST(a_wrong_count_is_found)
{
    FlatFunction *twice = flat_twice();
    Counts *counts = &twice->body.steps.items[0]->before;
    ck_assert_pstr_eq(flat_verify_counts(context->arena, &(Table){0}, twice), NULL);
    vector_push(context->arena, &counts->retains, twice->parameters.items[0]);
    expect_fault(flat_verify_counts(context->arena, &(Table){0}, twice), "never released");
    counts->retains.count = 0;
    expect_fault(flat_verify_counts(context->arena, &(Table){0}, twice), "not held");
}
END_TEST

START_TEST(ill_formed_flat_code_is_found)
{
    FlatFunction *twice = flat_twice();
    ck_assert_pstr_eq(flat_verify(context->arena, twice), NULL);
    twice->result_type = type_bool(program);
    expect_fault(flat_verify(context->arena, twice), "wrong type");
    twice->body.steps.items[0]->operands.count = 1;
    expect_fault(flat_verify(context->arena, twice), "does not fit");
    twice->parameters.count = 0;
    expect_fault(flat_verify(context->arena, twice), "outside its scope");
}
END_TEST

/* Each turn of the loop adds one statement to a function that `main` calls. Only the first is sound. */
START_TEST(ill_formed_ir_is_found)
{
    static const char *const faults[] = {NULL,       "outside its scope", "an assignment", "a call",
                                         "a result", "outside any loop",  "not a Bool",    "differ in type"};
    Ir *ir = ir_create(context->arena);
    IrFunction *main = ir_function("main", ir_scalar(ir, IR_VOID)), *helper = ir_function("the_helper", main->result);
    const IrExpr *count = ir_parameter(helper, "count", ir_scalar(ir, IR_INT)), *real = ir_real(ir, 1);
    const IrExpr *inner = ir_let(ir_if(helper->body, ir_bool(ir, true))->body, "inner", count);
    ir_evaluate(main->body, ir_call(helper, IR_LIST(ir_int(ir, 1))));
    vector_push(ir->arena, &ir->roots, main);
    const IrStatement statements[] = {
        {IR_ASSIGN, .target = count, .value = ir_int(ir, 2)},
        {IR_ASSIGN, .target = count, .value = inner},
        {IR_ASSIGN, .target = count, .value = real},
        {IR_EVALUATE, .value = ir_call(helper, IR_LIST(real))},
        {IR_RETURN, .value = count},
        {.kind = IR_CONTINUE},
        {IR_IF, .value = count},
        {IR_EVALUATE, .value = ir_binary(count, IR_ADD, real)},
    };
    vector_push(context->arena, &helper->body->statements, (IrStatement *)&statements[_i]);
    if (faults[_i])
        expect_fault(ir_verify(ir), faults[_i]);
    else
        ck_assert_pstr_eq(ir_verify(ir), NULL);
}
END_TEST

/* What a child process prints before it aborts, or NULL if it does not abort. */
static const char *last_words(const char *setting, void (*act)(void))
{
    static char words[500];
    int ends[2], status;
    ck_assert_int_eq(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        setenv("SIO_VERIFY", setting, true);
        dup2(ends[1], STDERR_FILENO);
        act();
        _exit(0);
    }
    close(ends[1]);
    waitpid(child, &status, 0);
    ssize_t size = read(ends[0], words, sizeof words - 1);
    close(ends[0]);
    words[size > 0 ? size : 0] = '\0';
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT ? words : NULL;
}

/* The checker is made to say that `()` is a pair, which instantiation believes. */
static void instantiate_wrongly(void)
{
    checked->main->ast->declarations.items[1]->clauses.items[0]->bodies.items[0].result->items.count = 0;
    program_from_checked(context, checked);
}

/* `show` is given an operand too many. */
static void specialise_wrongly(void)
{
    const Expr *show = expr_primitive(program, (Span){0}, operator_at(FILTER)->type, PRIMITIVE_SHOW,
                                      EXPRS(program, expr_unit(program, (Span){0}), expr_unit(program, (Span){0})));
    specialise(specialiser_create(program), NULL, (LocalList){0}, show);
}

START_TEST(a_fault_stops_the_compiler_and_names_the_stage)
{
    const char *words = last_words("1", instantiate_wrongly);
    expect_fault(words, "internal error in the stage `core`: in `twice`");
    words = last_words("1", specialise_wrongly);
    expect_fault(words, "internal error in the stage `flat`");
    ck_assert_pstr_eq(last_words("0", specialise_wrongly), NULL);
}
END_TEST

static bool library_declares(const char *primitive)
{
    vector_each (module, checked->modules)
        vector_each (declaration, (*module)->ast->declarations)
            if ((*declaration)->kind == AST_FOREIGN && strcmp((*declaration)->foreign_symbol.name, primitive) == 0)
                return true;
    return false;
}

/* The C compiler cannot check these two columns. A window's machine has the name of its maker instead. */
START_TEST(the_library_has_what_each_row_of_operators_names)
{
    for (size_t kind = 0; kind < OPERATOR_KIND_COUNT; kind++) {
        const OperatorInfo *info = operator_kind_info((OperatorKind)kind);
        for (size_t i = 0; i < MOST_SPELLINGS && info->primitives[i]; i++)
            ck_assert_msg(library_declares(info->primitives[i]), "`%s` is not declared", info->primitives[i]);
        if (info->machine && info->times != TIMES_WINDOWED)
            ck_assert_msg(checked_library_definition(context, checked, info->machine, info->name),
                          "%s has no machine `%s`", info->machine, info->name);
    }
}
END_TEST

START_TEST(a_call_that_does_not_fit_the_runtime_is_found)
{
    Ir *ir = ir_create(context->arena);
    const IrExpr *one = ir_int(ir, 1), *real = ir_real(ir, 0.5);
    ck_assert_pstr_eq(export_misfit(ir_runtime(one->type, "sio_div", IR_LIST(one, one))), NULL);
    ck_assert_pstr_eq(export_misfit(ir_runtime(one->type, "sio_div", IR_LIST(one, real))),
                      "its parameter 2 is int64_t");
    ck_assert_pstr_eq(export_misfit(ir_runtime(one->type, "sio_div", IR_LIST(one))), "it has 2 parameters");
    ck_assert_pstr_eq(export_misfit(ir_runtime(real->type, "sio_div", IR_LIST(one, one))), "its result is int64_t");
    ck_assert_pstr_eq(export_misfit(ir_runtime(one->type, "sio_divide", IR_LIST(one))), "it is not in exports.def");
    ck_assert_pstr_eq(export_misfit(ir_runtime(one->type, "sio_json_int", IR_LIST(one))),
                      "its parameter 1 is SioJson *");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, compile, clean_up);
    tcase_add_test(tests, an_unresolved_name_is_found);
    tcase_add_test(tests, an_operator_that_does_not_fit_its_row_is_found);
    tcase_add_test(tests, a_stream_without_a_link_is_found);
    tcase_add_test(tests, a_wrong_count_is_found);
    tcase_add_test(tests, ill_formed_flat_code_is_found);
    tcase_add_loop_test(tests, ill_formed_ir_is_found, 0, 8);
    tcase_add_test(tests, a_call_that_does_not_fit_the_runtime_is_found);
    tcase_add_test(tests, a_fault_stops_the_compiler_and_names_the_stage);
    tcase_add_test(tests, the_library_has_what_each_row_of_operators_names);
}
