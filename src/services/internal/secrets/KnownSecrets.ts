/** Which secrets are kept out of which places. */
import { type Scrubber, SecretSet, scrubberOf } from "./Scrubber.js"

/** A value that people may well write with no secret in mind: a short word, phrase or number. */
const isOrdinary = (value: string): boolean => value.length < 16 && /^(?:[\p{L} -]+|\d+)$/u.test(value)

/**
 * A channel's secrets are taken out of its own chats only. Otherwise one tenant could choose a token in order to censor
 * the chats of the others, or learn another's weak token by seeing a word redacted.
 */
export class KnownSecrets {
  readonly #hosts: Array<string> = []
  readonly #everywhere = new SecretSet()
  readonly #ofAnyChannel = new SecretSet()
  readonly #byChannel = new Map<string, Scrubber>()
  readonly #gatewayWide = scrubberOf(this.#everywhere)

  /** Only operators read the log, so every secret is taken out of it. */
  readonly forLogs: Scrubber = scrubberOf(this.#everywhere, this.#ofAnyChannel)

  /** Another list that starts with the host's secrets of this one. */
  copy(): KnownSecrets {
    const copy = new KnownSecrets()
    copy.add(this.#hosts)
    return copy
  }

  /** Adds secrets of the host's, which no channel is ever shown. */
  add(values: ReadonlyArray<string>): void {
    const fresh = [...new Set(values)].filter((value) => !this.#hosts.includes(value))
    this.#hosts.push(...fresh)
    this.#everywhere.add(fresh)
  }

  /** A scrubber of these values, and of those that no channel is shown. */
  scrubberWith(values: ReadonlyArray<string>): Scrubber {
    return scrubberOf(this.#everywhere, new SecretSet(values))
  }

  /**
   * Adds a channel's secrets and its scrubber, and returns the way to forget them. The secrets of a trusted channel are
   * also kept from every other channel, unless they are ordinary words.
   */
  addChannel(name: string, values: ReadonlyArray<string>, scrubber: Scrubber, isTrusted: boolean): () => void {
    const shared = isTrusted ? values.filter((value) => !isOrdinary(value)) : []
    const removals = [this.#ofAnyChannel.add(values), this.#everywhere.add(shared)]
    this.#byChannel.set(name, scrubber)
    return () => {
      for (const remove of removals) remove()
      if (this.#byChannel.get(name) === scrubber) this.#byChannel.delete(name)
    }
  }

  /** The scrubber for what a channel's chats, records and listeners are shown. */
  of(channel: string): Scrubber {
    return this.#byChannel.get(channel) ?? this.#gatewayWide
  }
}
