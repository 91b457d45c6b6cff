/** What is using each channel: lanes, and live messages. They hear when the channel changes. */
export class ChannelUses {
  readonly #byChannel = new Map<string, Set<{ readonly onChange: () => void }>>()

  /** `onUnused` is called when a channel's last use has ended. */
  constructor(private readonly onUnused: (name: string) => void) {}

  has(name: string): boolean {
    return this.#byChannel.has(name)
  }

  /** Returns the way to leave. */
  join(name: string, onChange: () => void): () => void {
    const use = { onChange }
    const uses = this.#byChannel.get(name) ?? new Set()
    this.#byChannel.set(name, uses.add(use))
    return () => {
      if (!uses.delete(use) || uses.size > 0) return
      this.#byChannel.delete(name)
      this.onUnused(name)
    }
  }

  notify(name: string): void {
    for (const { onChange } of this.#byChannel.get(name) ?? []) onChange()
  }
}
