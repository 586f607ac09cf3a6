"""Markdown written again for a chat service. It is parsed first, so only what is written here can be markup."""

import html
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from forgehand.channels.wording import address
from forgehand.publish.invisible import strip_invisible
from forgehand.publish.prose import span
from forgehand.publish.sanitize import code_block

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_WIDE_LESS, _WIDE_AT = "\N{FULLWIDTH LESS-THAN SIGN}", "\N{FULLWIDTH COMMERCIAL AT}"


class Dialect:
    """No service draws tables well, so each row becomes a line. An image becomes its description."""

    bold = ""
    italic = ""

    def blocks(self, markdown: str) -> list[str]:
        return [self.finish(block) for block in self._blocks(Node(_PARSER.parse(markdown)))]

    def write(self, markdown: str) -> str:
        return "\n\n".join(self.blocks(markdown))

    def text(self, text: str) -> str:
        return text.replace("](", "] (")

    def code(self, code: str) -> str:
        return span(self.text(code))

    def code_block(self, code: str) -> str:
        return "\n".join(map(self.code, code.split("\n")))

    def link(self, label: str, url: str) -> str:
        return f"[{label}]({url})"

    def finish(self, block: str) -> str:
        """For what could form across two pieces of text."""
        return block

    def _blocks(self, parent: Node) -> Iterator[str]:
        return filter(None, map(self._block, parent.children))

    def _block(self, node: Node) -> str:
        match node.type:
            case "heading":
                return f"{self.bold}{self._inline(node)}{self.bold}"
            case "fence" | "code_block":
                return self.code_block(strip_invisible(node.content).removesuffix("\n"))
            case "blockquote":
                return re.sub(r"(?m)^", "> ", "\n".join(self._blocks(node)))
            case "bullet_list" | "ordered_list":
                return "\n".join(self._items(node))
            case "table":
                return "\n".join(self._rows(node))
        return self._inline(node)

    def _items(self, items: Node) -> Iterator[str]:
        for number, item in enumerate(items.children, int(items.attrs.get("start", 1))):
            marker = f"{number}. " if items.type == "ordered_list" else "- "
            yield marker + "\n".join(self._blocks(item)).replace("\n", "\n" + " " * len(marker))

    def _rows(self, table: Node) -> Iterator[str]:
        names, *rows = (
            list(map(self._inline, row.children)) for part in table.children for row in part.children
        )
        for row in rows or [[""] * len(names)]:
            yield "- " + "; ".join(
                filter(None, (": ".join(filter(None, pair)) for pair in zip(names, row, strict=True)))
            )

    def _inline(self, node: Node) -> str:
        inner = "".join(map(self._inline, node.children))
        match node.type:
            case "text":
                return self.text(strip_invisible(node.content))
            case "code_inline":
                return self.code(strip_invisible(node.content))
            case "softbreak" | "hardbreak":
                return "\n"
            case "strong" | "em":
                mark = self.bold if node.type == "strong" else self.italic
                return f"{mark}{inner}{mark}"
            case "link" if url := address(str(node.attrs["href"])):
                return self.link(inner, url)
        return inner


class Feishu(Dialect):
    bold = "**"
    italic = "*"

    def text(self, text: str) -> str:
        return re.sub(r"[&<>*~_\[\]#`\\|!]", lambda found: f"&#{ord(found[0])};", text)

    def code(self, code: str) -> str:
        return span(code)

    def code_block(self, code: str) -> str:
        return code_block(code)

    def finish(self, block: str) -> str:
        # An entity would show as typed inside code, and nothing documents that a tag there is inert.
        return re.sub(r"(?i)<(?=\s*(?:at|person)\b)", _WIDE_LESS, block).replace("![", "! [")


class WeCom(Dialect):
    """Its Markdown has no escapes, so what would be a tag gets a look-alike character."""

    bold = "**"

    def finish(self, block: str) -> str:
        return re.sub(r"(?i)<(?=\s*(?:@|/?(?:font|a|img)\b))", _WIDE_LESS, block).replace("![", "! [")


class Slack(Dialect):
    bold = "*"
    italic = "_"

    def text(self, text: str) -> str:
        return html.escape(text, quote=False)

    def code(self, code: str) -> str:
        return f"`{self.text(code)}`"

    def code_block(self, code: str) -> str:
        return f"```\n{self.text(code)}\n```"

    def link(self, label: str, url: str) -> str:
        return f"<{self.text(url)}|{label}>"


class Plain(Dialect):
    """For titles, and for services whose markup is not known."""

    def code(self, code: str) -> str:
        return self.text(code)

    def link(self, label: str, url: str) -> str:
        return url if label == url else f"{label} ({url})"

    def finish(self, block: str) -> str:
        block = re.sub(r"(?<![A-Za-z0-9])@|@(?=everyone|here)", _WIDE_AT, block)
        return re.sub(r"<(?=[^\s=])", _WIDE_LESS, block).replace("![", "! [")
