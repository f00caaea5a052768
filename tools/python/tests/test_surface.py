"""Names and parameters are promised for good. Add to surface.txt, and never take from it."""

import ast
from pathlib import Path

import stepdex


def signatures(package):
    """Read from the source, since stepdex.spark cannot be imported without PySpark."""
    folder = Path(stepdex.__file__).parent.parent.joinpath(*package.split("."))
    tree = {file.stem: ast.parse(file.read_text("utf-8")).body for file in folder.glob("*.py")}
    for line in tree["__init__"]:
        if isinstance(line, ast.ImportFrom) and line.module in tree:
            defined = {getattr(node, "name", None): node for node in tree[line.module]}
            for alias in line.names:
                yield from described(package, defined[alias.name], defined)


def described(owner, node, module):
    if isinstance(node, ast.FunctionDef):
        for parameter in ast.walk(node.args):
            if isinstance(parameter, ast.arg):
                parameter.annotation = None
        yield f"{owner}.{node.name}({ast.unparse(node.args)})"
        return
    bases = [ast.unparse(base) for base in node.bases]
    yield f"{owner}.{node.name}({', '.join(it for it in bases if it[0] != '_')})"
    inherited = [member for base in bases if base[0] == "_" for member in module[base].body]
    for member in [*inherited, *node.body]:
        if isinstance(member, ast.FunctionDef) and member.name[0] != "_":
            yield from described(f"{owner}.{node.name}", member, module)


def parameters(signature):
    """Those that may be passed by position, in order, and the set of the others."""
    positional, _, named = signature.partition("(")[2].removesuffix(")").partition("*, ")
    return positional.removesuffix(", "), set(named.split(", ")) - {""}


def test_every_name_keeps_its_parameters():
    """A name that gains a parameter gains a line, and its older lines must still hold."""
    promised = Path(__file__).with_name("surface.txt").read_text().splitlines()
    found = [*signatures("stepdex"), *signatures("stepdex.spark")]
    assert set(found) <= set(promised)
    current = {signature.partition("(")[0]: parameters(signature) for signature in found}
    for signature in promised:
        positional, named = parameters(signature)
        now_positional, now_named = current[signature.partition("(")[0]]
        assert now_positional == positional, signature
        assert now_named >= named, signature
