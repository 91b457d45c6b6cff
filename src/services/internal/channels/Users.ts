/** Who is at work for each channel: lanes, and live messages. They hear when the channel changes. */
export class Users {
  readonly #byChannel = new Map<string, Set<{ readonly onChange: () => void }>>()

  /** `onUnused` is called when a channel's last user has left. */
  constructor(private readonly onUnused: (name: string) => void) {}

  has(name: string): boolean {
    return this.#byChannel.has(name)
  }

  /** Returns the way to leave. */
  join(name: string, onChange: () => void): () => void {
    const user = { onChange }
    const users = this.#byChannel.get(name) ?? new Set()
    this.#byChannel.set(name, users.add(user))
    return () => {
      if (!users.delete(user) || users.size > 0) return
      this.#byChannel.delete(name)
      this.onUnused(name)
    }
  }

  notify(name: string): void {
    for (const { onChange } of this.#byChannel.get(name) ?? []) onChange()
  }
}
