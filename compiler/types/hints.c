#include "compiler/types/hints.h"

#include "compiler/base/text.h"

/* A rough classification of a type, as a set of bits. */
enum {
    LOOKS_INT = 1 << 0,
    LOOKS_FLOAT = 1 << 1,
    LOOKS_ANY_NUMBER = 1 << 2,
    LOOKS_APPENDABLE = 1 << 3,
    LOOKS_STRING = 1 << 4,
    LOOKS_TIME = 1 << 5,
    LOOKS_BOOL = 1 << 6,
    LOOKS_MAYBE = 1 << 7,
    LOOKS_LIST = 1 << 8,
    LOOKS_TUPLE = 1 << 9,
    LOOKS_FUNCTION = 1 << 10,
    LOOKS_STREAM = 1 << 11,
    LOOKS_WINDOW_MAKER = 1 << 12,
    LOOKS_SINK = 1 << 13,
    LOOKS_OTHER = 1 << 14,
    LOOKS_NUMBER = LOOKS_INT | LOOKS_FLOAT | LOOKS_ANY_NUMBER,
    LOOKS_ANYHOW = (1 << 15) - 1,
};

static unsigned looks(const CheckedProgram *program, const CheckedType *type)
{
    static const unsigned by_shape[SHAPE_ERROR + 1] = {
        [SHAPE_INT] = LOOKS_INT,           [SHAPE_FLOAT] = LOOKS_FLOAT,   [SHAPE_STRING] = LOOKS_STRING,
        [SHAPE_TIME] = LOOKS_TIME,         [SHAPE_LIST] = LOOKS_LIST,     [SHAPE_TUPLE] = LOOKS_TUPLE,
        [SHAPE_FUNCTION] = LOOKS_FUNCTION, [SHAPE_STREAM] = LOOKS_STREAM, [SHAPE_WINDOW_MAKER] = LOOKS_WINDOW_MAKER,
        [SHAPE_SINK] = LOOKS_SINK};
    if (type->shape == SHAPE_VARIABLE && !type->is_quantified && type->needs & (NEEDS_NUM | NEEDS_APPEND))
        return type->needs & NEEDS_NUM ? LOOKS_ANY_NUMBER : LOOKS_APPENDABLE;
    if (type->data == program->bool_type)
        return LOOKS_BOOL;
    if (type->data == program->maybe_type)
        return LOOKS_MAYBE;
    return by_shape[type->shape] ? by_shape[type->shape] : LOOKS_OTHER;
}

#define ANY_OPERATOR AST_OPERATOR_COUNT

/* The first that fits is given. */
static const struct {
    unsigned expected, found;
    AstOperator builtin;
    const char *hint;
} clashes[] = {
    {LOOKS_FLOAT, LOOKS_INT, AST_OPERATOR_DIVIDE,
     "`/` divides `Float`s: convert an `Int` with `toFloat`, or use `div` for whole numbers"},
    {LOOKS_INT, LOOKS_FLOAT, AST_OPERATOR_POWER, "`^` takes an `Int` exponent; `**` takes a `Float` one"},
    {LOOKS_FLOAT, LOOKS_INT, ANY_OPERATOR,
     "an `Int` is never a `Float` by itself: convert it with `toFloat`, or the `Float` with `round`"},
    {LOOKS_INT, LOOKS_FLOAT, ANY_OPERATOR,
     "`Int` and `Float` do not mix: convert the `Int` with `toFloat`, or the `Float` with `round`"},
    {LOOKS_NUMBER, LOOKS_FUNCTION, AST_OPERATOR_SUBTRACT,
     "a negative argument needs brackets, as in `f (-1)`; or an argument is missing"},
    {LOOKS_NUMBER, LOOKS_STRING | LOOKS_LIST, AST_OPERATOR_ADD, "`++` joins strings and lists"},
    {LOOKS_BOOL, LOOKS_STRING, AST_OPERATOR_OR, "`||` means \"or\": `++` joins strings, and `??` gives a default"},
    {LOOKS_BOOL, LOOKS_MAYBE, AST_OPERATOR_OR, "`||` is only for `Bool`s; `m ?? d` gives a `Maybe` a default"},
    {LOOKS_LIST | LOOKS_APPENDABLE, LOOKS_STREAM, AST_OPERATOR_APPEND, "`streamMerge [a, b]` makes one stream of two"},
    {LOOKS_LIST, LOOKS_ANYHOW & ~LOOKS_FUNCTION, AST_OPERATOR_CONS,
     "`:` puts one item before a list; `++` joins two lists"},
    {LOOKS_MAYBE, LOOKS_ANYHOW, AST_OPERATOR_DEFAULT,
     "`??` gives a default to a `Maybe`; this is always there, and needs none"},
    {LOOKS_ANYHOW, LOOKS_FUNCTION, ANY_OPERATOR, "this is a function: is an argument missing?"},
    {LOOKS_FUNCTION, LOOKS_STREAM, AST_OPERATOR_COMPOSE, "`.` joins two functions; `$` gives a function its argument"},
    {LOOKS_FUNCTION, LOOKS_STREAM, AST_OPERATOR_THEN, "`>>>` joins two functions; `|>` gives a function its argument"},
    {LOOKS_FUNCTION, LOOKS_STREAM | LOOKS_LIST, ANY_OPERATOR, "the function comes first, and what it works on last"},
    {LOOKS_ANYHOW & ~LOOKS_FUNCTION, LOOKS_MAYBE, ANY_OPERATOR,
     "a `Maybe` may be `Nothing`: give it a default with `??`, or take it apart with `case`"},
    {LOOKS_MAYBE, LOOKS_ANYHOW, ANY_OPERATOR,
     "wrap the plain value in `Just`, or give the `Maybe` a default with `??`"},
    {LOOKS_LIST, LOOKS_STREAM, ANY_OPERATOR,
     "a stream is not a list: use `streamMap` or `streamFilter`, or make lists with `streamWindow`"},
    {LOOKS_STREAM, LOOKS_LIST, ANY_OPERATOR,
     "a list is not a stream: use `map` or `filter`; `streamMerge` makes one stream of a list of them"},
    {LOOKS_STREAM, LOOKS_SINK, ANY_OPERATOR, "nothing follows a sink: name the stream before it, and use that twice"},
    {LOOKS_SINK, LOOKS_STREAM, ANY_OPERATOR, "end the pipeline with `streamSink`"},
    {LOOKS_WINDOW_MAKER, LOOKS_NUMBER, ANY_OPERATOR,
     "say what kind of window it is, as in `(chop 10)` or `(tumbling 5s)`"},
    {LOOKS_LIST, LOOKS_STRING, ANY_OPERATOR,
     "a `String` is not a list: it has functions of its own, such as `String.length`"},
    {LOOKS_STRING | LOOKS_APPENDABLE, LOOKS_NUMBER | LOOKS_BOOL | LOOKS_TIME, ANY_OPERATOR,
     "`show` makes a `String` of any value"},
    {LOOKS_NUMBER, LOOKS_STRING, ANY_OPERATOR, "`String.toInt` and `String.toFloat` read a number from a `String`"},
    {LOOKS_NUMBER, LOOKS_TIME, ANY_OPERATOR,
     "a `Time` is not a number: use `Time.diff`, `Time.add` or `Time.toMillis`"},
    {LOOKS_TIME, LOOKS_NUMBER, ANY_OPERATOR,
     "declare the field as a `Time`, or convert the number with `Time.fromMillis`"},
    {LOOKS_TIME, LOOKS_STRING, ANY_OPERATOR, "declare the field as a `Time`, or read the text with `Time.parse`"},
    {LOOKS_BOOL, LOOKS_NUMBER, ANY_OPERATOR, "a number is neither true nor false: compare it, as in `n /= 0`"},
    {LOOKS_NUMBER, LOOKS_STREAM, ANY_OPERATOR, "to work on each value of a stream, use `streamMap`"},
};

const char *hint_for_types(const CheckedProgram *program, const CheckedType *expected, const CheckedType *found,
                           const AstExpr *function)
{
    AstOperator builtin = function && function->kind == AST_OPERATOR ? function->builtin : ANY_OPERATOR;
    for (size_t i = 0; i < COUNT_OF(clashes); i++)
        if (clashes[i].expected & looks(program, expected) && clashes[i].found & looks(program, found) &&
            (clashes[i].builtin == builtin || clashes[i].builtin == ANY_OPERATOR))
            return clashes[i].hint;
    return NULL;
}

const char *hint_for_operand(const CheckedProgram *program, const CheckedType *type)
{
    switch (looks(program, type)) {
    case LOOKS_FUNCTION:
        return "is an argument missing?";
    case LOOKS_STREAM:
        return "to test each value of a stream, use `streamFilter`";
    default:
        return NULL;
    }
}

/* The methods and properties of other languages. */
static const struct {
    unsigned owner;
    const char *names; /* Each between spaces. */
    const char *call;
} methods[] = {
    {LOOKS_STRING, " length len size ", "String.length s"},
    {LOOKS_STRING, " upper toUpperCase toUpper ", "String.toUpper s"},
    {LOOKS_STRING, " lower toLowerCase toLower ", "String.toLower s"},
    {LOOKS_STRING, " strip trim ", "String.trim s"},
    {LOOKS_STRING, " split ", "String.split separator s"},
    {LOOKS_STRING, " replace replaceAll ", "String.replace old new s"},
    {LOOKS_STRING, " startswith startsWith ", "String.startsWith start s"},
    {LOOKS_STRING, " endswith endsWith ", "String.endsWith end s"},
    {LOOKS_STRING, " includes contains ", "String.contains part s"},
    {LOOKS_STRING, " format concat ", "s ++ show x"},
    {LOOKS_STRING | LOOKS_LIST, " join ", "String.join separator xs"},
    {LOOKS_LIST, " length len size count ", "length xs"},
    {LOOKS_LIST, " map forEach ", "map f xs"},
    {LOOKS_LIST, " filter ", "filter f xs"},
    {LOOKS_LIST, " reduce ", "foldl f start xs"},
    {LOOKS_LIST, " includes contains ", "elem x xs"},
    {LOOKS_LIST, " append push ", "xs ++ [x]"},
    {LOOKS_LIST, " some ", "any f xs"},
    {LOOKS_LIST, " every ", "all f xs"},
    {LOOKS_LIST, " sort ", "sort xs"},
    {LOOKS_STREAM, " map ", "values |> streamMap f"},
    {LOOKS_STREAM, " filter ", "values |> streamFilter f"},
    {LOOKS_STREAM, " reduce scan ", "values |> streamScan f start"},
    {LOOKS_NUMBER, " toFixed ", "String.toFixed digits x"},
    {LOOKS_ANYHOW, " toString ", "show x"},
};

const char *hint_for_method(Arena *arena, const CheckedProgram *program, const CheckedType *type, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if ((!type || methods[i].owner & looks(program, type)) && text_has_word(methods[i].names, name))
            return arena_format(arena, "there are no methods: write `%s`", methods[i].call);
    return NULL;
}

const char *hint_for_index(const CheckedType *type, const AstExpr *index)
{
    type = checked_resolve(type);
    if (index->kind == AST_BINARY && ast_is_operator(index->binary.function, AST_OPERATOR_CONS))
        return type->shape == SHAPE_STRING ? "`String.take` and `String.drop` give a part of a `String`"
                                           : "`take` and `drop` give a part of a list";
    if (type->shape == SHAPE_DATA && text_has_word(" Map ", type->data->name))
        return "`Map.lookup key m` gives the value of a key, as a `Maybe`";
    if (type->shape == SHAPE_RECORD || (index->kind == AST_LITERAL && index->literal.kind == AST_LITERAL_STRING))
        return "read a field with a dot, as in `r.name` or `r.\"any name\"`";
    if (type->shape == SHAPE_TUPLE)
        return "take a tuple apart with `fst`, `snd` or a pattern such as `(a, b)`";
    return type->shape == SHAPE_STRING ? "`String.take` and `String.drop` give a part of a `String`"
                                       : "`at i xs` gives the item at an index, as a `Maybe`";
}

const char *hint_for_access(const CheckedProgram *program, const CheckedType *type)
{
    switch (looks(program, type)) {
    case LOOKS_MAYBE:
        return "a `Maybe` may be `Nothing`: reach inside with `Maybe.map .field`, or take it apart with `case`";
    case LOOKS_LIST:
        return "`map .field` takes a field from each item; a function goes before its argument, as in `length xs`";
    case LOOKS_STREAM:
        return "`streamMap .field` takes a field from each value; a pipeline goes on with `|>`";
    case LOOKS_STRING:
        return "there are no methods: a function goes before its argument, as in `String.length s`";
    case LOOKS_TUPLE:
        return "take a tuple apart with a pattern, as in `\\(key, value) -> ...`, or with `fst` and `snd`";
    case LOOKS_FUNCTION:
        return "to compose functions, put spaces around the dot: `f . g`";
    default:
        return type->data ? "take a `data` value apart with a pattern that names its constructor" : NULL;
    }
}

static const struct {
    HabitKind kind;
    const char *names; /* Each between spaces. */
    const char *hint;
} habits[] = {
    {HABIT_VALUE, " fromIntegral realToFrac fromInteger float ",
     "`toFloat` makes a `Float` of an `Int`; `round`, `floor`, `ceiling` and `truncate` go back"},
    {HABIT_VALUE, " undefined error throw assert ",
     "a program cannot fail while it runs: return a `Maybe`, or a default value"},
    {HABIT_VALUE, " fromJust Maybe.fromJust Maybe.withDefault Maybe.fromMaybe ",
     "give a `Maybe` a default with `m ?? value`, or take it apart with `case`"},
    {HABIT_VALUE, " fmap ", "each type has its own: `map`, `Maybe.map`, `Map.map` or `streamMap`"},
    {HABIT_VALUE, " pure ", "a function's body is its result; `Just` wraps a value in a `Maybe`"},
    {HABIT_VALUE, " print console putStrLn putStr mapM_ trace ", "output is a stream: `main = streamSink values`"},
    {HABIT_VALUE, " read readMaybe parseInt parseFloat ", "use `String.toInt`, `String.toFloat` or `Json.decode`"},
    {HABIT_VALUE, " foldl' fold reduce ", "use `foldl`, which is strict; on a stream, `streamScan`"},
    {HABIT_VALUE, " foldl1 foldr1 ", "use `foldl` or `foldr`, with a first value for the empty list"},
    {HABIT_VALUE, " sortBy comparing compare ", "`sortOn` sorts by a key, such as `.temp` or `negate`"},
    {HABIT_VALUE, " maximumBy minimumBy ", "`maximumOn` and `minimumOn` choose by a key"},
    {HABIT_VALUE, " groupBy group ", "`groupOn` groups a list by a key"},
    {HABIT_VALUE, " quot rem divMod quotRem ", "use `div` and `mod`, which round down"},
    {HABIT_VALUE, " intercalate unwords unlines ", "use `String.join`"},
    {HABIT_VALUE, " isPrefixOf isSuffixOf isInfixOf ",
     "use `String.startsWith`, `String.endsWith` or `String.contains`"},
    {HABIT_VALUE, " iterate repeat cycle ", "lists are finite: use `replicate`, `scanl` or `[1..n]`"},
    {HABIT_VALUE, " seq ", "evaluation is strict already"},
    {HABIT_VALUE, " listToMaybe ", "`head` gives a `Maybe` already"},
    {HABIT_VALUE, " count ", "`length` counts a list, such as a window, and `streamCountEvery` counts a stream"},
    {HABIT_VALUE, " int ", "`truncate` makes an `Int` of a `Float`, and `String.toInt` reads one from a `String`"},
    {HABIT_VALUE, " range ", "a range is written `[0..n - 1]`, with both ends included"},
    {HABIT_VALUE, " sorted ", "use `sort`, or `sortOn` with a key"},
    {HABIT_VALUE, " coalesce ifnull ", "`m ?? value` gives a `Maybe` a default"},
    {HABIT_VALUE, " len ", "use `length`"},
    {HABIT_VALUE, " avg average ", "use `mean`"},
    {HABIT_VALUE, " toString str ", "`show` makes a `String` of any value"},
    {HABIT_VALUE, " None nil NULL Null ", "a missing value is `Nothing`"},
    {HABIT_VALUE, " Some ", "a value that is present is `Just value`"},
    {HABIT_FALSE_FRIEND, " null ", "`null` tests whether a list is empty; a missing value is `Nothing`"},
    {HABIT_FALSE_FRIEND, " max min ", "`max` and `min` take two arguments; `maximum` and `minimum` take a list"},
    {HABIT_TYPE, " Double Number Real Rational ", "use `Float`, which has 64 bits"},
    {HABIT_TYPE, " Integer Long Int32 Int64 Word Natural ", "use `Int`, which has 64 bits"},
    {HABIT_TYPE, " Char Text Str ", "use `String`"},
    {HABIT_TYPE, " ByteString ", "use `Bytes`"},
    {HABIT_TYPE, " Boolean ", "use `Bool`"},
    {HABIT_TYPE, " List Array Vector Seq ", "a list of `a` is written `[a]`"},
    {HABIT_TYPE, " Option Optional ", "use `Maybe`"},
    {HABIT_TYPE, " UTCTime Timestamp Date DateTime ", "use `Time`"},
    {HABIT_TYPE, " NominalDiffTime ", "use `Duration`"},
    {HABIT_TYPE, " Dict HashMap ", "use `Map`"},
    {HABIT_TYPE, " IO ", "an output has the type `Sink`"},
    {HABIT_CONSTRAINT, " Eq Show ", "use `Ord`, which covers `==` and `show`"},
    {HABIT_CONSTRAINT, " Integral Enum ", "use the type `Int`, or `Num` for any number"},
    {HABIT_CONSTRAINT, " Fractional Floating RealFrac ", "use the type `Float`, or `Num` for any number"},
    {HABIT_CONSTRAINT, " Semigroup Monoid ", "use `Append`, which covers `++`"},
    {HABIT_MODULE, " List Prelude Math Stream Striot ",
     "the functions on lists, numbers and streams need no import and no prefix"},
    {HABIT_MODULE, " Data Control ",
     "the library needs no import: write `Map.insert`, `Set.member` or `sortOn` directly"},
    {HABIT_MODULE, " M Dict ", "the module is named `Map`"},
    {HABIT_MODULE, " T Text Char ", "the module is named `String`"},
};

const char *hint_for_habit(HabitKind kind, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (habits[i].kind == kind && text_has_word(habits[i].names, name))
            return habits[i].hint;
    return NULL;
}
