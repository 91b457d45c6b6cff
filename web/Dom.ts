/** Builds the page from nodes. Nothing here takes markup, so text stays text. */
export type Child = Node | string | false | undefined

/** Makes an element. */
export const h = <Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> | string,
  ...children: ReadonlyArray<Child>
): HTMLElementTagNameMap[Tag] => {
  const element = document.createElement(tag)
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties)
  element.append(...children.flatMap((child) => child || []))
  return element
}

/** An element of `index.html`. */
export const byId = <Kind extends HTMLElement>(id: string, kind: new () => Kind): Kind => {
  const element = document.getElementById(id)
  if (element instanceof kind) return element
  throw new Error(`The page has no ${id}`)
}

export const button = (label: string, onclick: () => unknown, className = ""): HTMLButtonElement =>
  h("button", { type: "button", className, onclick }, label)

const drawn = new WeakMap<Element, { readonly id: string; readonly json: string }>()

/** Shows `items` in `list`. An item that has not changed keeps its element, and one that has keeps the focus. */
export const showItems = <Item extends { readonly id: string }>(
  list: HTMLElement,
  items: ReadonlyArray<Item>,
  draw: (item: Item) => HTMLElement
): void => {
  const before = new Map([...list.children].map((child) => [drawn.get(child)?.id, child]))
  const focused = [...list.children].find((child) => child.contains(document.activeElement))
  const focusedLabel = document.activeElement?.textContent
  const elements = items.map((item) => {
    const [known, json] = [before.get(item.id), JSON.stringify(item)]
    const element = known && drawn.get(known)?.json === json ? known : draw(item)
    drawn.set(element, { id: item.id, json })
    return element
  })
  for (const child of before.values()) if (!elements.includes(child)) child.remove()
  elements.forEach((element, index) => {
    if (list.children[index] !== element) list.insertBefore(element, list.children[index] ?? null)
  })
  if (focused === undefined || list.contains(document.activeElement)) return
  const heir = elements.find((element) => drawn.get(element)?.id === drawn.get(focused)?.id)
  const buttons = [...(heir?.querySelectorAll("button") ?? [])]
  const same = buttons.find(({ textContent }) => textContent === focusedLabel) ?? buttons[0]
  same?.focus({ preventScroll: true })
}

/** The time of day, with the date unless that is today. */
export const timeOf = (at: number, precision?: "milliseconds"): HTMLTimeElement => {
  const date = new Date(at)
  const isToday = date.toDateString() === new Date().toDateString()
  const text = date.toLocaleString(undefined, {
    ...(!isToday && { month: "short", day: "numeric" }),
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    fractionalSecondDigits: precision && 3,
    hourCycle: "h23"
  })
  return h("time", { dateTime: date.toISOString() }, text)
}

export type Tone = "good" | "busy" | "bad" | "idle"

export const badge = (label: string, tone: Tone): HTMLElement => h("span", `badge ${tone}`, label.replaceAll("_", " "))
