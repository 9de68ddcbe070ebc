"""The forms of each kind of code, separated by `;;` and new lines, or by blank lines if compound.

`<float>` is any expression of a kind and `<$float>` a variable of it. `<block>` is some statements,
`<loop>` some that may break and continue, and `<inner>` the body of a nested function. `<a|b>` is
one of the words, and `#` makes a name unique. Whatever grows is capped, so every program ends.
"""

import re

_EXPRESSIONS = {
    "float": """
        (<float> <+|-|*> <float>) ;; (<float> <+|-|*> <float>) ;; (<float> <+|-|*> <int>)
        (<float> / (1.5 + <float> ** 2)) ;; (-<float>) ;; abs(<float>) ;; (<int> / <2|-3>)
        math.<sin|cos|tanh|atan>(<float>) ;; <min|max>(<float>, <float>) ;; float(<int>)
        (<float> <%|//> <0.7|-1.3>) ;; (<float> * <bool>) ;; (<float> <and|or> <float>)
        (<float> if <bool> else <float>) ;; (<$float> := <float>) ;; (<maybe> or <float>)
        (o if o is not None else <float>) ;; <pair>[0] ;; <list>[<index>] ;; <$list>.pop(<|0>)
        sum(<floats>, 0.0) ;; <min|max>(<floats>, default=<float>) ;; weigh(<floats>)
        max(<list>, key=lambda <$float>: <float>) ;; poke(<list>, <float>)
        reduce(lambda x, y: <float>, <floats>, <float>) ;; next(iter(<floats>), <float>)
        <dict>[<key>] ;; <dict>.<get|pop|setdefault>(<key>, <float>)
        <cell>.<v|double> ;; <cell>.bump(<float>) ;; <point>.<x|y> ;; total(<tree>)
        <function>(<float>) ;; repeat(<function>, <int> % 3, <float>)
        blend(<float>, by=<float>) ;; blend(by=<float>, second=<float>, first=<float>)
        blend(*<pair>) ;; Entry(key=<int>, weight=<float>).weight
        float(<vector>[<index>]) ;; float(<matrix>[<index>, <index>]) ;; poke(<$vector>, <float>)
        float(<vector>.<sum|mean|max|min|prod|var>()) ;; float(<matrix>.<sum|max>())
        float(<vector> @ <vector>) ;; float(<vector>[<mask>].sum()) ;; float(np.trace(<matrix>))
        float(<single>.max()) ;; float(<single>[<index>] * <float>)
        float(<number>) ;; float(<number>) ;; math.atan(<number>) ;; <risky>
    """,
    "number": """
        <float> ;; <int> ;; <bool> ;; np.<float64|float32>(<float>) ;; np.int64(<int>)
        np.uint8(<int> % 3 * 100) ;; (<number> <+|-|*> <number>) ;; (<number> <+|-|*> <number>)
        (<number> </|//|%> <number>) ;; (<number> ** 2) ;; abs(<number>) ;; (<number> * -1)
        (<number> if <bool> else <number>) ;; (<number> if <bool> else <number>)
        (<number> <and|or> <number>) ;; <min|max>(<number>, <number>) ;; <numbers>[<index>]
        <sum|math.prod>(<numbers>) ;; <min|max>(<numbers>, default=<number>)
        (<number> <order> <number>) ;; {"a": <number>, "b": <number>}.get(<"a"|"c">, <number>)
        Point(<number>, <number>).<x|y> ;; halve(<number>) ;; np.array(<numbers>).sum()
        np.<maximum|add>(<number>, <number>) ;; round(<number> * 1.1)
    """,
    "numbers": """
        [<number>, <number>] ;; [<number> for <$number> in <numbers> if <bool>]
        (<numbers> + <numbers>)[:5] ;; sorted(<numbers>)
    """,
    "risky": """
        (<float> </|%|//> <int>) ;; (<float> / float(<int>)) ;; math.<sqrt|log|asin>(<float>)
        math.log(<int>) ;; math.tanh(math.exp(<int> * 300.0)) ;; (float(<int>) ** -1)
        math.pow(<int>, <-1|0.5>) ;; float(<number> / <int>)
    """,
    "int": """
        (<int> <+|-|&|^> <int>) ;; (<int> * <int> % 101) ;; (<int> <//|%> <2|-3|3>) ;; (~<int>)
        (<int> <//|%> <int>) ;; (<int> >> <1|2>) ;; abs(<int>) ;; <min|max>(<int>, <int>)
        (<bool> + <bool>) ;; <int|round|math.floor|math.ceil>(math.sin(<float>) * 3.3)
        (<int> if <bool> else <int>) ;; (<int> <and|or> <int>) ;; (<$int> := <int>)
        len(<list>) ;; len(<str>) ;; len(<dict>) ;; <pair>[1] ;; <cell>.n ;; <ints>[<index>]
        sum(<ints>) ;; <ints>.<count|index>(<int>) ;; <str>.<find|rfind|count>(<str>)
        divmod(<int>, <3|-2>)[<0|1>] ;; sum(1 for <$float> in <floats> if <bool>)
        int(<vector>.<argmax|argmin>()) ;; int(<mask>.sum()) ;; int(<counts>.<sum|max>())
    """,
    "bool": """
        (<float> <order> <float>) ;; (<int> <compare> <int>) ;; (<float> <order> <float>)
        (<int> <compare> <float> <order> <int>) ;; (<bool> <and|or|^|==> <bool>) ;; (not <bool>)
        (not <list>) ;; bool(<str>) ;; (<str> <compare> <str>) ;; (<str> in <str>)
        (<key> <in|not in> <dict>) ;; (<int> in <ints>) ;; (<ints> <compare> <ints>)
        (<pair> <compare> <pair>) ;; (<maybe> is None) ;; isinstance(<tree>, Leaf)
        (<cell> == <cell>) ;; (<list> <compare> <list>) ;; (<point> == <point>)
        <any|all>(<bool> for <$float> in <floats>) ;; bool(<mask>.<any|all>())
        <str>.<startswith|endswith>(<str>) ;; bool(<number> <order> <number>) ;; (not <number>)
        isinstance(<number>, <int|float|bool|np.generic>) ;; (type(<number>) is <int|float>)
    """,
    "str": """
        (<str> + <str>)[:6] ;; <str>[<slice>] ;; str(<int>) ;; <str>.upper() ;; <str>[<index>]
        (<str> * (<int> % 3))[:6] ;; (<str> or <str>) ;; <str>.split(",")[<0|-1>]
        <str>.join([<str>, <str>])[:6] ;; <min|max>(<str>, <str>)
    """,
    "pair": "(<float>, <int>) ;; <min|max>(<pair>, <pair>) ;; (<int>, <float>)[::-1]",
    "list": """
        [<float>, <float>] ;; [<float>, *<list>][:6] ;; (<list> + <list>)[:6] ;; <list>[<slice>]
        ([<float>] * (<int> % 4)) ;; list(<floats>) ;; sorted(<floats>, reverse=<True|False>)
        [<float> for <$float> in <floats>] ;; [<float> for <$int> in <range> if <bool>]
        [<float> for <$list> in <rows> for <$float> in <list>][:6] ;; <list>.copy()
        sorted(<list>, key=lambda <$float>: <int>) ;; <cell>.items ;; <rows>[<0|1|-1>]
        (<list> if <bool> else <list>) ;; (<list> <or|and> <list>) ;; <vector>.tolist()
    """,
    "floats": """
        <list> ;; <list> ;; reversed(<list>) ;; running(<floats>) ;; <dict>.values()
        (<float> for <$float> in <floats>) ;; (<float> for <$int> in <range> if <bool>)
        map(<function>, <floats>) ;; filter(lambda <$float>: <bool>, <floats>)
        (<float> for x, y in zip(<floats>, <floats>)) ;; itertools.accumulate(<floats>)
        itertools.islice(itertools.chain(<floats>, <floats>), <1|4>)
    """,
    "ints": """
        [<int>, <int>] ;; list(<range>) ;; sorted(<ints>) ;; <ints>[<slice>]
        [<int> for <$int> in <ints> if <bool>]
    """,
    "range": "range(<int> % 4) ;; range(<int> % 5, <-1|0>, <-1|-2>) ;; range(len(<list>))",
    "rows": """
        [<list>, <list>] ;; ([<list>] * 2) ;; <rows>[::-1] ;; [<list> for <$int> in range(2)]
    """,
    "dict": """
        {"a": <float>, <key>: <float>} ;; (<dict> | <dict>) ;; <dict>.copy()
        {s: <float> for s, <$float> in <dict>.items() if <bool>}
    """,
    "cell": """
        Cell(<float>, <int>, <list>) ;; (<cell> if <bool> else <cell>) ;; copy.copy(<cell>)
        replace(<cell>, v=<float>) ;; [<cell>, <cell>][<int> % 2]
    """,
    "point": "Point(<float>, <float>) ;; (<point> + <point>) ;; replace(<point>, y=<float>)",
    "tree": "Leaf(<float>) ;; Fork(<tree>, Leaf(<float>)) ;; (<tree> if <bool> else <tree>)",
    "maybe": "(<float> if <bool> else None) ;; <dict>.get(<key>)",
    "function": """
        (lambda <$float>: <float>) ;; (lambda z, <$float>=<float>: z * <float>) ;; <cell>.bump
        partial(blend, by=<float>) ;; (<function> if <bool> else <function>)
    """,
    "vector": """
        (<vector> <+|-|*> <vector>) ;; (<vector> <+|-|*> <vector>) ;; (<vector> <+|*> <float>)
        (<float> - <vector>) ;; np.<sin|tanh|abs|cumsum|sort|flip|asarray>(<vector>)
        np.<maximum|minimum>(<vector>, <vector>) ;; np.where(<mask>, <vector>, <float>)
        <vector>[<::-1|:|...>] ;; <vector>.copy() ;; (<vector>[<:1|-1:>] * <vector>)
        <matrix>[<index>] ;; <matrix>[:, <index>] ;; <matrix>.<sum|max|mean>(axis=<0|1|-1>)
        (<matrix> @ <vector>) ;; np.array([<float>, <float>, <float>]) ;; np.full(3, <float>)
        np.roll(<vector>, <int>) ;; <vector>[<counts> % 3] ;; np.clip(<vector>, -0.55, 0.85)
        np.concatenate((<vector>[1:], <vector>[:1])) ;; (<vector> if <bool> else <vector>)
        (<vector> * <mask>) ;; (<vector> + <single>) ;; (<counts> * <float>)
        (<vector> - <vector>.mean()) ;; <matrix>.ravel()[<::4|2:5|6:>] ;; np.diag(<matrix>).copy()
    """,
    "matrix": """
        (<matrix> <+|-|*|@> <matrix>) ;; <matrix>.T ;; (<matrix> <+|*> <vector>) ;; <matrix>.copy()
        (<vector>[:, None] <-|*> <vector>) ;; np.outer(<vector>, <vector>) ;; np.tanh(<matrix>)
        (<matrix> - <matrix>.<sum|max>(axis=<0|1>, keepdims=True)) ;; <matrix>[<::-1|:, ::-1>]
        (<matrix>[<:1|:, :1|1:2, 2:>] * <matrix>) ;; np.stack((<vector>, <vector>, <vector>))
        np.cumsum(<matrix>, axis=<0|1>) ;; <matrix>[<counts> % 3]
    """,
    "mask": """
        (<vector> <order> <float>) ;; (<vector> <order> <vector>) ;; (~<mask>)
        (<mask> <&|^> <mask>) ;; (<counts> <compare> <int>) ;; (<matrix> > 0.1).any(axis=<0|1>)
    """,
    "single": """
        (<single> <+|-|*> <single>) ;; (<single> <+|*> <float>) ;; (<single> * <int>)
        <vector>.astype(np.float32) ;; <single>[::-1] ;; np.where(<mask>, <single>, <float>)
    """,
    "counts": """
        (<counts> <+|-> <counts>) ;; (<counts> <//|%> <2|-3>) ;; (<counts> + <int>)
        np.arange(3) ;; np.argsort(<counts> * 3 + np.arange(3)) ;; (<counts> * <mask>)
    """,
    "mapped vector": """
        vmap(lambda z: float(z) * <float>)(<vector>) ;; vmap(lambda a: <float>, <0|1|-1>)(<matrix>)
        vmap(lambda b, x: <float>)(<matrix>, [<float>, <float>, <float>])
        vmap(lambda u: <float> + total(u))([<tree>, Fork(<tree>, <tree>), <tree>])
        vmap(lambda a, b: <float>, (<0|1>, None))(<matrix>, <vector>)
        vmap(lambda a: (<float>, <vector>))(<matrix>)[0] ;; encode(<tree>, <matrix>, <vector>)
        np.array([float(np.tanh(m @ a) @ <vector>) for a in <matrix>])
        sum(encode(u, m, <vector>) for u in [<tree>, Fork(<tree>, <tree>)])
    """,
    "mapped matrix": """
        vmap(lambda a: <vector>, <0|1>, <0|1>)(<matrix>) ;; vmap(lambda a, b: <vector>)(m, <matrix>)
        vmap(lambda z: <vector> * z, 0, <0|-1>)(np.resize(<vector>, 3))
        vmap(lambda a: np.tanh(m @ a + <vector>) @ m)(<matrix>)
        vmap(vmap(lambda z: float(z) + <float>), <0|1>)(<matrix>)
        vmap(vmap(np.dot, (None, <0|1>)), (0, None))(<matrix>, <matrix>)
        vmap(lambda b: (poke(<$vector>, <float>), <vector>))(<matrix>)[1]
        vmap(encode, (0, None, <0|1>))([<tree>, Fork(<tree>, <tree>), <tree>], <matrix>, <matrix>)
        np.stack([np.tanh(m @ <vector>) for a in <matrix>])
    """,
    "index": "<0|-1> ;; <0|1|-1|-2> ;; <int> % 2 ;; <int> % 3 - 1",
    "key": '<"a"|"b"|"c"> ;; <str>',
    "slice": "<1:|:-1|::2|::-1|1:3|-2::-1> ;; <int>: ;; :<int> ;; <int>:<int>:<1|-1|2>",
}

# What stands where there is no depth left. The first of each is what shrinking tries.
_LEAVES = {
    "float": "0.75 ;; <$float> ;; <$float> ;; <$float> ;; <$float> ;; <-1.25|0.3|2.0>",
    "int": "1 ;; <$int> ;; <$int> ;; <$int> ;; <0|2|-1|3>",
    "number": "1 ;; <$number> ;; <$number> ;; <$number> ;; <$float> ;; <$int> ;; <0|0.0|True>",
    "risky": "(1.0 / i) ;; math.sqrt(x)",
    "error": "ValueError ;; ZeroDivisionError ;; ArithmeticError ;; (ValueError, LookupError)",
    "bool": "p ;; (x <order> y) ;; (i <compare> j)",
    "str": '"a" ;; s ;; s ;; <"b"|"ab"|"">',
    "floats": "xs ;; ys",
    "range": "range(2) ;; range(3)",
    "function": "halve ;; math.sin",
    "mask": "(a > 0.1) ;; (b < 0.2)",
    "index": "0 ;; -1 ;; 1",
    "key": '"a" ;; "b"',
    "slice": "1: ;; ::-1",
    "order": "< ;; > ;; <= ;; >=",
    "compare": "< ;; > ;; <= ;; >= ;; == ;; !=",
}

_SIMPLE = """
    <$float> = <float> ;; <$float> <+|-|*>= <float> ;; <$float> <+|-|*>= <float> ;; p = <bool>
    <$int> <|+|-|^>= <int> ;; s = <str> ;; t = <pair> ;; <$float>, <$int> = <pair>
    x, y = <float>, <float> ;; <$float> = <$list>[<index>] = <float> ;; q = <point> ;; u = <tree>
    o = <maybe> ;; o = <float> ;; <$list> = <list> ;; xs, ys = ys, xs ;; ns = <ints>
    <list>[<index>] <|+|*>= <float> ;; <$list>[<index>], <$list>[<index>] = <float>, <float>
    <$int>, <$list>[<$int> % 2] = <int>, <float> ;; <$float>, *<$list> = <list>
    <list>.<reverse|sort>() ;; del <$list>[<index>] ;; del <$list>[<slice>]
    if len(xs) < 6: xs.append(<float>) ;; if len(ys) < 6: ys.insert(<int>, <float>)
    if len(xs) < 6: xs += <list> ;; if len(ys) < 6: ys[<slice>] = <list>
    if len(c.items) < 6: c.items.extend(<list>) ;; ns[<index>] <|+>= <int>
    rows = <rows> ;; rows[<0|1>] = <list> ;; d = <dict> ;; d[<key>] <||+>= <float>
    d.update(<dict>) ;; del d[<key>] ;; <$cell> = <cell> ;; <cell>.v <|+|*>= <float>
    <cell>.n += <int> ;; <cell>.items = <list> ;; <cell>.bump(<float>)
    <$vector> <|+|-|*>= <vector> ;; <$vector> = <vector> ;; <$vector> <+|*>= <float>
    a, b = <vector>, <vector> ;; <$vector>[<index>] <|+|*>= <float> ;; <vector>[:] = <vector>
    <$vector>[1:] <|+|*>= <vector>[:-1] ;; <$vector>[:-1] <|->= <vector>[1:]
    <$vector>[<mask>] <|+|*>= <float> ;; <$vector>[<counts> % 3] <|+>= <vector>
    np.<add|multiply>(<vector>, <vector>, out=<$vector>) ;; <$vector>.fill(<float>)
    np.add.at(a, <counts> % len(a), <float>) ;; m <|+|*>= <matrix> ;; m <+|-|*>= <vector>
    m[<index>] <|+>= <vector> ;; m[:, <index>] <|*>= <vector> ;; m[<index>, <index>] = <float>
    m[<mask>] = <float> ;; m[1:, 1:] <|+>= <matrix>[:2, :2] ;; m[...] = <matrix>
    h <|+|*>= <single> ;; h += <vector> ;; h[<index>] = <float> ;; k <|+>= <counts>
    k[<index>] = <int> ;; if <bool> and <bool>: raise <ValueError|KeyError|Rejected>("no")
    assert <bool> or <bool> ;; <$number> = <number> ;; <$number> <+|-|*>= <number>
    <$number> = <number> ;; <$number> += <number> ;; v, w = <number>, <number> ;; zs = <numbers>
    zs[<index>] <|+>= <number> ;; if len(zs) < 6: zs.append(<number>) ;; <$float> += <risky>
    <$float> = float(<number>) ;; <$vector>[<index>] = <number> ;; <$vector> *= <number>
"""

_COMPOUND = """
if <bool>:
    <block>

if <bool>:
    <block>
else:
    <block>

if o is not None and <bool>:
    <$float> += o
    <block>
elif <bool>:
    <block>

for <$int> in <range>:
    <loop>

for <$int> in <range>:
    <loop>
else:
    <block>

for <$float> in <floats>:
    <loop>

for <$int>, <$float> in enumerate(<floats>):
    <loop>

for <$cell> in <[c, e]|(c, e)>:
    <loop>

for <$vector> in <matrix>:
    <loop>

for <$list> in <rows>:
    <loop>

for s, <$float> in list(d.items()):
    <loop>

for <$number> in <numbers>:
    <loop>

try:
    <block>
    <$float> += <risky>
    <block>
except <error>:
    <block>

try:
    <$number> = <number> / <number>
except <error>:
    <block>
except <error>:
    <block>
else:
    <block>

def attempt#(z):
    <inner>
    return z * <risky>
try:
    <$float> = attempt#(<float>)
except <error>:
    <block>

fuel# = 3
while fuel# and <bool>:
    fuel# -= 1
    <loop>
else:
    <block>

match <tree>:
    case Fork(Leaf(<$float>), u) if <bool>:
        <block>
    case Leaf(value=<$float>):
        <block>

match <list>:
    case [x, y] if <bool>:
        <block>
    case [<$float>, *<$list>]:
        <block>

match <int>, <str>:
    case (0 | 1, _) | (_, "a"):
        <block>
    case (<$int>, s) if <bool>:
        <block>

def step#(z):
    <inner>
    return z * <float>
<block>
<$float> = <float> + step#(<float>) * <float>

def walk#(depth: int) -> float:
    if depth <= 0:
        return <float>
    return <float> - walk#(depth - 1) * <float>
<$float> = walk#(<int> % 3)

def produce#():
    <inner>
    for _ in range(2):
        yield <float>
    yield from <floats>
for <$float> in produce#():
    <loop>

late# = <function>
<block>
<$float> = late#(<float>)

lazy# = <floats>
<block>
<$float> = weigh(lazy#)

kept# = <vector>
<block>
<$vector> = kept# + <vector>

made# = [lambda: <float> for <$int> in range(2)]
<$float> = made#[0]() - 0.5 * made#[1]()
"""


def _split(text):
    return [form.strip() for form in re.split(r";;|\n", text) if form.strip()]


EXPRESSIONS = {kind: _split(text) for kind, text in _EXPRESSIONS.items()}
LEAVES = {kind: _split(text) for kind, text in _LEAVES.items()}
SIMPLE = _split(_SIMPLE)
COMPOUND = _COMPOUND.strip().split("\n\n")
RETURN = "if <bool>: return RESULT"
JUMP = "if <bool>: <break|continue>"
HOLE = re.compile(r"<(\$?\w+|(?! )[^<>\n]*\|[^<>\n]*)>")
