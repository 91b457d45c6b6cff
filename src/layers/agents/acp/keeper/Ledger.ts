/** Tells the keeper what to hold: the lines of each stretch of work until its turn is released, and the notes. */
import type { Caller } from "../Caller.js"
import type { SessionState } from "../SessionState.js"
import type { Work } from "../Work.js"
import type { KeptProcess } from "./Client.js"
import { type SessionNote, sessionNote, type TurnNote } from "./Notes.js"
import { mostHeld, type Order, turnNote } from "./Protocol.js"

/** A stretch of work whose lines the keeper holds. */
export interface Held {
  readonly session: SessionState
  readonly work: Work
  lines: Array<number>
  length: number
  /** Undefined until a turn has taken it. */
  note?: TurnNote
}

export class Ledger {
  /** The agent is left to the next gateway, and hears nothing more from this one. */
  isHandedOver = false
  readonly #held = new Map<Work, Held>()
  readonly #turns = new Map<string, Held>()
  readonly #turnsBySession = new Map<SessionState, string>()
  /** The last note of each session, so that one which has not changed is not sent again. */
  readonly #noted = new Map<SessionState, string>()
  readonly #changed = new Set<SessionState>()
  #forget: Array<number> = []
  #length = 0

  constructor(
    readonly keeper: KeptProcess,
    private readonly callers: ReadonlyMap<string, Caller>
  ) {}

  /** Whether the keeper holds nothing that anyone waits for. */
  get isIdle(): boolean {
    return this.#held.size === 0
  }

  get turnIds(): ReadonlyArray<string> {
    return [...this.#turns.keys()]
  }

  turn(turnId: string): Held | undefined {
    return this.#turns.get(turnId)
  }

  /** The turn of this session that has not been released. */
  turnIn(session: SessionState): string | undefined {
    return this.#turnsBySession.get(session)
  }

  /** A line is held if it is part of some work. Any other is needed only for what it has changed in its session. */
  noteLine(number: number, length: number, session: SessionState | undefined): void {
    const held = session?.work && this.hold(session, session.work)
    if (held === undefined || held.note?.isLost) {
      this.#forget.push(number)
      if (session && !held) this.#changed.add(session)
      return
    }
    held.lines.push(number)
    held.length += length
    this.#length += length
    if (this.#length > mostHeld / 2) this.#loseLargest()
  }

  /** The keeper's next order will note how this session stands, unless it has work whose lines are still held. */
  noteChange(session: SessionState): void {
    this.#changed.add(session)
  }

  /** Makes some work a turn's. Gives the notes that say so, which must reach the keeper no later than the prompt does. */
  noteTurn(session: SessionState, work: Work, turnId: string, requestId?: number): Order["notes"] {
    const note = { turnId, requestId, kind: work.kind === "backlog" ? "follow_up" : work.kind } as const
    this.hold(session, work, note)
    return { ...this.#snapshot(session), [turnNote(session.id)]: JSON.stringify(note) }
  }

  noteEnd(work: Work): void {
    const held = this.#held.get(work)
    if (held?.note) this.#renote(held, { ...held.note, lastLine: held.note.lastLine ?? held.lines.at(-1) ?? 0 })
  }

  /** Lets the keeper forget some work, and its turn if it has one. */
  release(work: Work): void {
    const held = this.#held.get(work)
    if (held === undefined) return
    this.#held.delete(work)
    this.#drop(held)
    if (held.note) {
      this.#turns.delete(held.note.turnId)
      this.#turnsBySession.delete(held.session)
    }
    this.flush({ ...this.#snapshot(held.session), ...(held.note && { [turnNote(held.session.id)]: null }) })
  }

  /** The session is closed. A turn of it stays until it is released. */
  closeSession(session: SessionState): void {
    if (session.work?.kind === "backlog") this.release(session.work)
    this.#changed.delete(session)
    if (this.#noted.delete(session)) this.flush({ [sessionNote(session.id)]: null })
  }

  /** Sends all that is due as one order. */
  flush(notes: Order["notes"] = {}): void {
    let all = notes
    for (const session of this.#changed)
      if (session.work === undefined && !this.#turnsBySession.has(session)) all = { ...this.#snapshot(session), ...all }
    this.#changed.clear()
    if (this.#forget.length > 0 || Object.keys(all).length > 0) this.keeper.tell({ notes: all, forget: this.#forget })
    this.#forget = []
  }

  hold(session: SessionState, work: Work, note?: TurnNote): Held {
    const held = this.#held.get(work) ?? { session, work, lines: [], length: 0 }
    this.#held.set(work, held)
    if (note === undefined) return held
    held.note = note
    this.#turns.set(note.turnId, held)
    this.#turnsBySession.set(session, note.turnId)
    return held
  }

  #renote(held: Held, note: TurnNote): void {
    held.note = note
    this.flush({ [turnNote(held.session.id)]: JSON.stringify(note) })
  }

  #drop(held: Held): void {
    this.#forget = this.#forget.concat(held.lines)
    this.#length -= held.length
    held.lines = []
    held.length = 0
  }

  /** One huge turn must not make the keeper stop reading. It goes on, but the next gateway could not take it up. */
  #loseLargest(): void {
    const largest = [...this.#held.values()].reduce((a, b) => (b.length > a.length ? b : a))
    this.#drop(largest)
    if (largest.note) this.#renote(largest, { ...largest.note, isLost: true })
  }

  #snapshot(session: SessionState): Order["notes"] {
    const { id, key, wasPrompted, requested, defaults, modes, models, configOptions, commands, context } = session
    const callerId = this.callers.get(id)?.id
    if (key === undefined || callerId === undefined) return {}
    const offers = { modes, models, configOptions, commands }
    const note: SessionNote = {
      id,
      key,
      callerId,
      wasPrompted,
      requested,
      defaults,
      ...offers,
      context,
      cost: session.meter.total()
    }
    const text = JSON.stringify(note)
    if (this.#noted.get(session) === text) return {}
    this.#noted.set(session, text)
    return { [sessionNote(id)]: text }
  }
}
