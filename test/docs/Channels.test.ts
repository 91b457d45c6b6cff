/** Writes the table in docs/channels.md from what the adapters declare: `npm run docs`. */
import { existsSync } from "node:fs"
import { Duration, Effect } from "effect"
import { expect, it } from "vitest"
import type { ChannelDefinition, ChannelMessageAdapter } from "../../src/channel-message.js"
import { loadBuiltInChannels } from "../../src/programs/config/ChannelTypes.js"
import { expandVariables } from "../../src/programs/config/Variables.js"
import { streamingMode } from "../../src/schema/Capabilities.js"
import { mapStore } from "../support/Adapter.js"
import { withTable } from "./Pages.js"
import { environmentFor } from "./Samples.js"

const page = "docs/channels.md"

const noCall = () => Effect.dieMessage("Opening an adapter makes no platform call")

const open = ({ type, about, fromConfig }: ChannelDefinition) =>
  Effect.gen(function* () {
    const { document } = yield* expandVariables(about.example, environmentFor(JSON.stringify(about.example)))
    const { open, settings } = yield* fromConfig(document).configure(type)
    const http = { request: noCall, stream: noCall }
    return yield* open({
      name: type,
      settings,
      http,
      store: mapStore(),
      secrets: mapStore(),
      isAllowed: noCall,
      linkTo: noCall
    })
  })

const list = (items: Record<string, unknown>) =>
  Object.keys(items)
    .filter((name) => items[name])
    .join(", ") || "none"

const rungs = ({ capabilities: { delivery }, send }: ChannelMessageAdapter) => {
  const window = delivery?.idempotencyWindowMs
  const limits = [window && Duration.format(window), send.isKeyed && "some sends"].filter(Boolean).join(", ")
  const key = delivery?.idempotencyKey && `1: key${limits && ` (${limits})`}`
  return [key, send.reconcileUnknownSend && "2: look-up"].filter(Boolean).join("; ") || "3: `onUnknown`"
}

const row = ({ type, about }: ChannelDefinition, adapter: ChannelMessageAdapter) => {
  const { attachments, threads, buttons, reactions, live, events } = adapter.capabilities
  const files = attachments?.upload ? "" : " by link"
  const guide = `channels/${type}.md`
  return [
    existsSync(`docs/${guide}`) ? `[${about.title}](${guide})` : about.title,
    `\`${type}\``,
    rungs(adapter),
    `\`${streamingMode(adapter.capabilities, undefined)}\``,
    list({
      [`${attachments?.imagesOnly ? "images" : "files"}${files}`]: attachments?.upload || attachments?.remoteUrl,
      replies: threads?.reply,
      threads: threads?.topic || threads?.nativeThread,
      buttons,
      edits: live?.edit,
      deletes: live?.delete,
      reactions
    }),
    list({
      edits: events?.edit,
      deletions: events?.deletion,
      reactions: events?.reaction,
      presses: buttons,
      stop: live?.stopButton,
      moves: events?.chatMoved,
      removal: events?.botRemoved
    }),
    about.testedAgainst
  ]
}

it("keeps the table of platforms as the adapters declare them", async () => {
  const rows = await loadBuiltInChannels.pipe(
    Effect.flatMap(Effect.forEach((definition) => Effect.map(open(definition), (made) => row(definition, made)))),
    Effect.scoped,
    Effect.runPromise
  )
  expect(rows.filter((cells) => cells.includes(undefined))).toEqual([])

  const head = ["Platform", "`type`", "Unknown outcome", "Streaming", "Sends", "Events", "Tested against"]
  await expect(withTable(page, head, rows)).toMatchFileSnapshot(`../../${page}`)
})
