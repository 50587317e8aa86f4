"""Random well-typed programs that branch, loop, recurse, print, change globals and fail."""

import random

HEAD = """
substrate "random:128";
codebook Words = ["w0", "w1", "w2", "w3", "Ada"];
graph People from "%s/people.csv";
graph Places from "%s/places.tsv";
role r, p, q;
const fixed = Words["w0"] + embed("w3");
function string read(vector key, vector x) { return snap(unbind(key, x), Words) ?? "w0"; }
int total = 1;
vector last = "w1";
map<string, int> table = {"w0": 1, "w1": 2};
struct Box { int n; string name = "w1"; list<int> items = [7]; }
function int twice(int n, int times = 2) { return n * times; }
list<vector> many = [Words[$"w{i %% 4}"] * (i %% 3) foreach (var i in range(%d))];
"""
# In a form, a type's name in angle brackets is any expression of that type.
FORMS = {
    "int": [
        "a", "b", "total", "2", "(<int> + <int>)", "(<int> * <int> % 7)", "int_div(6, <int>)",
        "length(<nodes>)", "length(<list>)", "(a++)", "(b = <int>)", "CALL", "<list>[<int> % 2]",
        "(table[<string>] ?? <int>)", "(<bool> ? <int> : <int>)", "sum(<list>)", "max(<list>)",
        "<box>.n", "twice(<int>)", "length(seen)", "<match>.index", "sum(table.values)",
        "Math.round(sum([similarity(x, v) * a foreach (var x in many) if (magnitude(x) > 0.5)]))",
    ],
    "bool": [
        "a < b", "a % 2 == 0", "(<bool> && <bool>)", "(<bool> || <bool>)", "!(<bool>)",
        "(0 < <int> < <int>)", "<match>.found", "(similarity(<vector>, v) > 0.45)",
        "(<string> == s)", "seen.has(<int>)", "table.has(<string>)", "(<box> == box)",
        "any([x > b foreach (var x in <list>)])",
    ],
    "string": ["s", '"w2"', '$"w{<int> % 5}"', "<match>.label", "(<match> ?? <string>)",
        '(<match> ?? "w3")', "read(r, <vector>)", "PAIR", "<box>.name", "<string>[:2]",
        '$"w{<int> % 3:d}"'],
    "vector": [
        "v", "last", "Words[<string>]", "embed(<string>)", "bind(r, <vector>)",
        "bundle(<vector>, <vector>)", "(<vector> * <int>)", "(<match> ?? <vector>)",
        "rotate(<vector>, v)", "bundle([v, <vector>])", "both", "fixed",
        "select([a / 2, 1.5 * b], [v, <vector>])",
        "bundle(bind(p, Words[s]), bind(q, Words[t]))",
    ],
    "match": [
        "m", "snap(v, Words)", "snap(<vector>, Words)", "snap(<vector>, People)",
        "(<match> ?? <match>)", "snap(<vector>, [v, last])",
        "snap(<vector>, <nodes>, at_least: <int> / 4)",
        "nearest(<vector>, Words, 2)[<int> % 2]", "<match>.runner_up",
    ],
    "nodes": [
        "n", 'People["Ada"]', 'hop(<nodes>, ["knew", "~knew", "in"][<int> % 3])',
        "(<nodes> | <nodes>)",
        "(<nodes> - n)", '(People[<string>] ?? Places["Turin"])', "(<match> ?? <nodes>)",
    ],
    "list": ["xs", "[a, b]", "[<int>]", "(xs + <list>)", "<list>[<int> % 3:]", "<box>.items",
        "[x * a % 5 foreach (var x in ROUNDS) if (x % 3 != b % 4 && x > 1)]",
        "[int_div(99, x - 9 * a) + b foreach (var x in ROUNDS)]",
        "[x + y foreach (var x in <list>) foreach (var y in range(x % 30))]",
        '[snap(x, Words, at_least: 0.5).index foreach (var x in many[a % 3:]) if (x[0] != 0)]'],
    "box": ["box", "Box(a)", "Box(<int>, name: <string>)", "<box>.with(items: <list>)"],
}  # fmt: skip
STATEMENTS = [
    "a = <int>;", "b += <int>;", "total += <int>;", "last = <vector>;", "s = <string>;",
    "v = <vector>;", "m = <match>;", "n = <nodes>;", "xs = <list>;", "xs[0] = <int>;",
    "table[<string>] = a;", "print(<int>);", "print([<string>, <nodes>]);",
    "if (<bool>) { return <int>; }", "if (<bool>) BLOCK", "if (<bool>) BLOCK else BLOCK",
    "loop (<int> % 4) BLOCK", "loop (a < b) { a++; BLOCK }", "loop (<int> > 6) BLOCK",
    "foreach (var x in <list>) { b += x; BLOCK }", "foreach (string x in <nodes>) { print(x); }",
    "{ int inner = <int>; BLOCK a += inner; }",
    "box = <box>;", "seen.add(<int>);", "seen.remove(<int>);", "table.remove(<string>);",
    "loop (5 as i) { if (<bool>) { continue; } BLOCK if (<bool>) { break; } b += i; }",
    "foreach (var i in ROUNDS) { if (i % 7 == a) { continue; } total += i * a; seen.add(i % 90); }",
    "foreach (var i in ROUNDS) { if (i > 3 * a) { xs.append(i); } else { xs.append(-i); } }",
    "foreach (var i in ROUNDS) { if (i % 50 == b) { print([i, <int>]); } v += Words[s] / 99; }",
    "foreach (var i in ROUNDS) { loop (i % 3 as j) { if (j > a) { break; } total += j; } }",
    "foreach (var i in ROUNDS) { if (i == 9 * b) { break; } seen.remove(i); a += i % 2; }",
]  # fmt: skip
START = """vector v = embed($"w{a % 4}"); match m = snap(v, Words); string s = $"w{b % 3}";
nodes n = People["Charles"]; list<int> xs = [a, 1]; string t = $"w{a}";
Box box = Box(b); set<int> seen = [a];
vector both = bind(r, v) * (b % 4) + bind(q, v) * (a % 2);"""
END = (
    "print([s, n, xs, box, seen, m.found, total, table, Math.round(magnitude(v + last) * 10)]);"
    "return a + b;"
)


def generate(seed, data):
    choices = random.Random(seed)

    def fill(form, depth):
        for kind, forms in FORMS.items():
            while f"<{kind}>" in form:
                inner = choices.choice(forms if depth and choices.random() < 0.6 else forms[:2])
                form = form.replace(f"<{kind}>", fill(inner, depth - 1), 1)
        form = form.replace("PAIR", "[read(r, both), read(q, both), read(q, both)][a % 3]")
        form = form.replace("ROUNDS", choices.choice(["range(3)", "range(20 + a)", "range(300)"]))
        return form.replace("CALL", "helper(b % 3, a - 1)")

    def statements(count, depth):
        forms = [form for form in STATEMENTS if depth or "BLOCK" not in form]
        text = "\n".join(fill(choices.choice(forms), 2) for _ in range(count))
        while "BLOCK" in text:
            text = text.replace("BLOCK", f"{{ {statements(2, depth - 1)} }}", 1)
        return text

    return f"""{HEAD % (data, data, 70 if seed % 3 else 4)}
function int helper(int a, int b) {{
if (b < 0) {{ return a; }} {START} {statements(2, 1)} return b; }}
function int main(int a, int b) {{ {START} {statements(5, 2)} {END} }}
"""
