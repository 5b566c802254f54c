"""Prints Markdown tables."""


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def cost(measured):
    return f"{measured.seconds:.2f} s, {measured.peak_mb:.0f} MB"
