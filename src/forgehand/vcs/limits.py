"""How large a change may be."""

from forgehand.failures import ForgehandError

MAX_FILES = 20_000
MAX_BYTES = 200_000_000
MAX_READ_BYTES = 32_000_000


def check_count(files: int) -> None:
    if files > MAX_FILES:
        raise ForgehandError("change_too_large", f"The change has more than {MAX_FILES:,} files.")


def check_size(size: int, largest: str = "") -> None:
    if size > MAX_BYTES:
        hint = f" Its largest file is {largest}." if largest else ""
        raise ForgehandError("change_too_large", f"The change is over {MAX_BYTES // 10**6} MB.{hint}")
