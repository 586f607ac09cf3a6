"""The names that each scope of a module binds, and the calls made in it."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from forgehand.symbols.python.signatures import Function


@dataclass(eq=False, slots=True)
class Scope:
    path: str
    node: ast.AST
    parent: "Scope | None" = None
    bindings: dict[str, list[ast.AST]] = field(default_factory=lambda: defaultdict(list))
    """The statement, parameter or target behind each binding. A star import binds `*`."""
    inner: dict[ast.AST, "Scope"] = field(default_factory=dict)


def read_scopes(path: str, module: ast.Module) -> tuple[Scope, list[tuple[ast.Call, Scope]]]:
    """The module's scope and its calls, less those that are expected to raise TypeError."""
    top = Scope(path, module)
    calls = []
    pending: list[tuple[ast.AST, Scope, bool]] = [(node, top, False) for node in module.body]
    while pending:
        node, scope, guarded = pending.pop()
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            scope.bindings[target.id].append(node)
            children.remove(target)
        for name in _bound_by(node):
            scope.bindings[name].append(node)
        if isinstance(node, ast.Call) and not guarded:
            calls.append((node, scope))
        if isinstance(node, Function | ast.Lambda | ast.ClassDef):
            scope = scope.inner.setdefault(node, Scope(path, node, scope))
        guarded = guarded or _expects_type_error(node)
        pending += ((child, scope, guarded) for child in children)
    return top, calls


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return [name]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
            return [name]
        case ast.Import() | ast.ImportFrom():
            return [bound_name(alias) for alias in node.names]
    return []


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _expects_type_error(node: ast.AST) -> bool:
    guards: list[ast.AST]
    match node:
        case ast.Try():
            guards = [handler.type for handler in node.handlers if handler.type]
        case ast.With():
            guards = [item.context_expr for item in node.items]
        case ast.Call():
            guards = [*node.args[:1]] if node.args and isinstance(node.args[0], ast.Name) else []
        case _:
            return False
    return any(getattr(part, "id", "") == "TypeError" for guard in guards for part in ast.walk(guard))
