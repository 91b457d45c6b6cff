/** The searchable list, in which one message opens to show its timeline. */
import type { Story, Summary, SummaryPage, TimelineStep } from "../src/programs/http/Views.js"
import type { InboxStatus } from "../src/schema/Inbox.js"
import type { IntentStatus } from "../src/schema/Intent.js"
import { badge, button, byId, h, showItems, type Tone, timeOf } from "./Dom.js"
import { type Act, get } from "./Gateway.js"

const tones: { inbox: Record<InboxStatus, Tone>; outbox: Record<IntentStatus, Tone> } = {
  inbox: {
    pending: "busy",
    running: "busy",
    answered: "good",
    silent: "idle",
    cancelled: "idle",
    refused: "bad",
    failed: "bad"
  },
  outbox: {
    pending: "busy",
    sending: "busy",
    committing: "busy",
    sent: "good",
    unknown_after_send: "bad",
    failed: "bad",
    cancelled: "idle"
  }
}
const toneOf = new Map([...Object.entries(tones.inbox), ...Object.entries(tones.outbox)])

const filters = byId("filters", HTMLFormElement)
const list = byId("messages", HTMLElement)
const [newer, older] = [byId("newer", HTMLButtonElement), byId("older", HTMLButtonElement)]

const offer = (id: string, all: string, values: ReadonlyArray<string>) =>
  showItems(
    byId(id, HTMLSelectElement),
    ["", ...values].map((value) => ({ id: value })),
    ({ id: value }) => h("option", { value }, value.replaceAll("_", " ") || all)
  )

const drawStep = ({ at, step, detail, isTrouble }: TimelineStep) =>
  h("li", isTrouble ? "bad" : "", h("strong", "", step), timeOf(at, "milliseconds"), detail && h("p", "muted", detail))

const longestShown = 4000

const quote = (label: string, text: string | undefined) =>
  text &&
  h("div", "", h("h3", "", label), h("p", "quote", text.slice(0, longestShown), text.length > longestShown && "…"))

const drawStory = ({ summary, record, intent, timeline }: Story, act: (action: string) => unknown) =>
  h(
    "div",
    "story",
    h("ol", "timeline", ...timeline.map(drawStep)),
    h(
      "div",
      "texts",
      quote("Received", record?.message.body?.text),
      quote(record ? "Answer" : "Message", intent?.message.body?.text),
      h("div", "", h("h3", "", "Id"), h("code", "", summary.id)),
      h(
        "p",
        "actions",
        ...summary.actions.map((action) => button(action === "retry" ? "Retry" : "Cancel", () => act(action)))
      )
    )
  )

/** Wires up the list, and gives the function that redraws it. */
export const messageList = (act: Act, refresh: () => void): ((channels: ReadonlyArray<string>) => Promise<void>) => {
  let openId: string | undefined
  /** The `before` of each page that was turned to. */
  let pages: ReadonlyArray<number> = []
  /** Nothing newer than this matched, so a refresh does not search that part again. */
  let searchedTo: number | undefined
  let asked = 0
  const queue = () => (new FormData(filters).get("queue") === "outbox" ? "outbox" : "inbox")
  const pathOf = (id: string) => `api/${queue()}/${encodeURIComponent(id)}`
  const change = (apply: () => unknown) => () => {
    apply()
    asked++
    refresh()
  }

  const drawRow = ({ story, id, channel, chat, from, status, text, problem, createdAt }: Summary & { story?: Story }) =>
    h(
      "li",
      story ? "open" : "",
      h(
        "button",
        {
          type: "button",
          className: "row",
          ariaExpanded: String(story !== undefined),
          onclick: change(() => (openId = story ? undefined : id))
        },
        h("span", text ? "text" : "text muted", text || "No text"),
        badge(status, status === "answered" && problem ? "bad" : (toneOf.get(status) ?? "idle")),
        h(
          "span",
          "muted text",
          [...new Set([channel, chat, from])].filter(Boolean).join(" · "),
          problem && h("span", "trouble", ` · ${problem}`)
        ),
        timeOf(createdAt)
      ),
      story && drawStory(story, (action) => act(`${pathOf(id)}/${action}`))
    )

  /** A search looks at one stretch of the store at a time, so it goes on until it has found something. */
  const load = async (before: number | undefined, isWanted: () => boolean): Promise<SummaryPage> => {
    const query = new URLSearchParams(before === undefined ? {} : { before: String(before) })
    for (const [name, value] of new FormData(filters))
      if (name !== "queue" && typeof value === "string" && value.trim()) query.set(name, value.trim())
    const page = await get<SummaryPage>(`api/${queue()}?${query.toString()}`)
    if (page.items.length > 0 || page.next === undefined || !isWanted()) return page
    searchedTo = page.next
    return load(page.next, isWanted)
  }

  filters.onsubmit = (event) => event.preventDefault()
  filters.oninput = change(() => ([pages, searchedTo] = [[], undefined]))
  newer.onclick = change(() => ([pages, searchedTo] = [pages.slice(0, -1), undefined]))
  list.onkeydown = (event) => {
    const rows = [...list.querySelectorAll<HTMLElement>(".row")]
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key]
    if (step === undefined) return
    event.preventDefault()
    rows[rows.findIndex((row) => row.parentElement?.contains(document.activeElement)) + step]?.focus()
  }

  return async (channels) => {
    const mine = ++asked
    offer("status", "Any status", Object.keys(tones[queue()]))
    offer("channel", "Any channel", channels)
    const { items, next } = await load(searchedTo ?? pages.at(-1), () => mine === asked)
    const open = items.find(({ id }) => id === openId)
    const story = open && (await get<Story>(pathOf(open.id)))
    if (mine !== asked) return
    showItems(
      list,
      items.map((item) => (item === open ? { ...item, story } : item)),
      drawRow
    )
    newer.hidden = pages.length === 0
    older.hidden = next === undefined
    older.onclick = change(() => ([pages, searchedTo] = [[...pages, next ?? 0], undefined]))
  }
}
