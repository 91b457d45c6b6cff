/** A name with no folder in it, no leading dot or dash, and nothing that a shell or a prompt would read. */
export const safeFileName = (name: string | undefined, fallback: string): string =>
  Array.from((name?.split(/[/\\]/).at(-1) ?? "").slice(-1000).replace(/[^\p{L}\p{N}._-]+/gu, "_"))
    .slice(-60)
    .join("")
    .replace(/^[._-]+/, "") || fallback
