/** What `inbox` and `outbox` share: finding records, telling one's story, and changing several by id. */

import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { StoreError } from "../../schema/Failure.js"
import { textWithForwards } from "../../schema/inbound/Forward.js"
import type { ChannelMessage } from "../../schema/Message.js"
import { oneLine } from "../../schema/text/Plain.js"
import type { QueueReader } from "../../services/internal/queue/Queue.js"
import { State, type StateService } from "../../services/State.js"
import type { Table } from "../../services/Store.js"
import type { Find, Query } from "../inspection/Search.js"
import type { Story, Summary } from "../inspection/Views.js"
import { hasGateway } from "../senders/Courier.js"
import { CommandFailed, exitCodes } from "./ExitCodes.js"
import { config, flag, json, optionalText, withStore } from "./Options.js"
import { localTime, print, table, withProgress } from "./Output.js"

interface Stored {
  readonly id: string
  readonly message: ChannelMessage
}

/** One of the two queues, as the commands see it. */
export interface Records<A extends Stored> {
  readonly table: Table
  readonly reader: (state: StateService) => QueueReader<A>
  readonly statuses: ReadonlyArray<string>
  readonly find: Find<A>
  readonly summary: (state: StateService, record: A) => Effect.Effect<Summary, StoreError>
  readonly platformIds: (record: A) => ReadonlyArray<string>
  readonly story: (state: StateService, id: string) => Effect.Effect<Story | undefined, StoreError>
}

/** The newest records that a query finds. A search answers in bounded stretches, so this goes on through them. */
const find = <A extends Stored>(records: Records<A>, query: Query) => {
  const found: Array<A> = []
  return Effect.gen(function* () {
    const state = yield* State
    let before: Query["before"]
    do {
      const page = yield* records.find(state, { ...query, before, limit: query.limit - found.length })
      found.push(...page.items)
      before = page.next
      // A SQLite query holds the thread, and the progress line needs a timer.
      if (before !== undefined) yield* Effect.sleep(1)
    } while (before !== undefined && found.length < query.limit)
    return found
  }).pipe(withProgress(() => `Searching the ${records.table}: ${found.length} found`))
}

const clipped = (text: string, length: number) => {
  const characters = Array.from(oneLine(text))
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : characters.join("")
}

const listing = (summaries: ReadonlyArray<Summary>) =>
  table(
    ["ID", "WHEN", "CHANNEL", "CHAT", "FROM", "STATUS", "TEXT", "PROBLEM"],
    summaries.map(({ id, createdAt, channel, chat, from = "", status, text, problem = "" }) => [
      id,
      localTime(createdAt),
      channel,
      clipped(chat, 24),
      clipped(from, 16),
      status,
      clipped(text, 40),
      clipped(problem, 60)
    ])
  )

export const listCommand = <A extends Stored>(records: Records<A>) =>
  Command.make(
    "list",
    {
      config,
      json,
      channel: optionalText("channel", "Only this channel."),
      chat: optionalText("chat", "Only the chat with this id."),
      status: Options.optional(Options.withDescription(Options.choice("status", records.statuses), "Only these.")),
      limit: Options.integer("limit").pipe(
        Options.filterMap(
          Option.liftPredicate((count: number) => count >= 1 && count <= 100_000),
          "--limit is from 1 to 100000"
        ),
        Options.withDescription("How many to show: 20 by default."),
        Options.withDefault(20)
      ),
      words: Args.text({ name: "search" }).pipe(
        Args.withDescription("Words of the text, a name, or the id of a chat, a sender or a platform message."),
        Args.repeated
      )
    },
    (options) =>
      withStore(
        options,
        Effect.gen(function* () {
          const { chat, limit } = options
          const search = options.words.join(" ")
          const status = Option.getOrUndefined(options.status)
          const place = status === "parked" ? ({ stage: status } as const) : { status }
          const state = yield* State
          const found = yield* find(records, { ...place, channel: options.channel, search, chat, limit })
          const summaries = yield* Effect.forEach(found, (record) =>
            Effect.map(records.summary(state, record), (summary) => ({
              ...summary,
              platformMessageIds: records.platformIds(record)
            }))
          )
          yield* print(options.json, summaries, (all) => (all.length === 0 ? "Nothing found." : listing(all)))
        })
      )
  ).pipe(Command.withDescription("Find messages, newest first."))

const narrate = ({ summary, record, intent, timeline }: Story, queue: Table): string => {
  const quoted = (title: string, stored: Stored | undefined) => {
    if (stored === undefined) return []
    const { attachments = [] } = stored.message
    const text = textWithForwards(stored.message)
    const lines = [...(text ? text.split("\n") : []), ...attachments.map(({ name, kind }) => `[${name ?? kind}]`)]
    const cut = lines.length > 20 ? ["… (--json has the rest)"] : []
    const shown = [...lines.slice(0, 20), ...cut].map((line) => `  ${clipped(line, 400)}`)
    return [[`${title} ${oneLine(stored.id)}`, ...shown].join("\n")]
  }
  const { id, status, channel, chat, problem, actions } = summary
  return [
    oneLine(`${status} in ${channel}, chat ${chat}${problem ? `: ${problem}` : ""}`),
    ...quoted("In ", record),
    ...quoted("Out", intent),
    table(
      ["WHEN", "STEP", "DETAIL"],
      timeline.map(({ at, step, detail }) => [localTime(at), step, detail])
    ),
    ...(actions.includes("retry") ? [`To try again: postrider ${queue} retry ${oneLine(id)}`] : [])
  ].join("\n\n")
}

const missing = (queue: Table, id: string) =>
  `Nothing in the ${queue} has the id ${id}. To search: postrider ${queue} list <words>`

export const showCommand = <A extends Stored>(records: Records<A>) =>
  Command.make("show", { config, json, id: Args.text({ name: "id" }) }, (options) =>
    withStore(
      options,
      Effect.gen(function* () {
        const story = yield* records.story(yield* State, options.id)
        if (story === undefined) return yield* new CommandFailed({ message: missing(records.table, options.id) })
        return yield* print(options.json, story, () => narrate(story, records.table))
      })
    )
  ).pipe(Command.withDescription("Show one message, and every step of its way."))

/** The parameters of a command that changes records. */
export const selection = {
  config,
  json,
  failed: flag("failed", "Every failed one, in place of ids."),
  channel: optionalText("channel", "With --failed, only this channel."),
  ids: Args.repeated(Args.text({ name: "id" }))
}

/** Changes the selected records, oldest first, and fails if it had to leave one as it was. */
export const changeEach = <A extends Stored, R>(
  records: Records<A>,
  options: Command.Command.ParseConfig<typeof selection>,
  done: "retried" | "cancelled",
  change: (id: string) => Effect.Effect<boolean, StoreError, R>
): Effect.Effect<void, StoreError | CommandFailed, R | State> =>
  Effect.gen(function* () {
    if (options.failed === options.ids.length > 0)
      return yield* new CommandFailed({ message: "Give either ids or --failed.", code: exitCodes.wrongUse })
    const everyFailed = { stage: "failed", channel: options.channel, limit: Number.POSITIVE_INFINITY } as const
    const ids = options.failed ? (yield* find(records, everyFailed)).map(({ id }) => id).toReversed() : options.ids
    const state = yield* State
    const changed: Array<string> = []
    const refused: Array<{ readonly id: string; readonly reason: string }> = []
    const one = Effect.fnUntraced(function* (id: string) {
      if (yield* change(id)) return changed.push(id)
      const record = yield* records.reader(state).get(id)
      const summary = record && (yield* records.summary(state, record))
      const reason = summary && `${id} cannot be ${done}: its status is ${summary.status}`
      return refused.push({ id, reason: reason ?? missing(records.table, id) })
    })
    yield* withProgress(() => `${changed.length} of ${ids.length} ${done}`)(Effect.forEach(ids, one))

    yield* print(options.json, { [done]: changed, refused }, () => `${changed.length} ${done}.`)
    if (done === "retried" && changed.length > 0 && !(yield* hasGateway))
      yield* Console.error("No gateway is running. The work waits for: postrider serve")
    if (refused.length > 0) return yield* new CommandFailed({ message: refused.map(({ reason }) => reason).join("\n") })
  })
