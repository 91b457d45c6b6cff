/** The console's three columns. On a narrow screen only one of them shows, and the tabs say which. */
import { useEffect } from "preact/hooks"
import { Link, Route, Switch, useLocation } from "wouter-preact"
import type { Status } from "../src/programs/inspection/Views.js"
import { Notice } from "./Actions.js"
import { Bar } from "./Bar.js"
import { Chat } from "./Chat.js"
import { Badge } from "./Controls.js"
import { forgetUnheard } from "./Conversation.js"
import { isUnauthorized, keepToken, Refused } from "./Gateway.js"
import { type Loaded, useLoaded } from "./Loaded.js"
import { Messages } from "./Messages.js"
import { Overview } from "./Overview.js"
import { Questions } from "./Questions.js"
import { Schedules } from "./Schedules.js"
import { SendForm } from "./SendForm.js"
import { Sessions } from "./Sessions.js"

const askForToken = () => {
  keepToken(undefined)
  location.reload()
}

const signOut = () => {
  forgetUnheard()
  askForToken()
}

/** The worst that is wrong, in a few words. The list of channels has the cause. */
const troubleIn = ({ storeFailure, channels }: Status): string | undefined => {
  if (storeFailure !== undefined) return "Store failing"
  if (channels.some(({ ok }) => !ok)) return "Not receiving"
  if (channels.some(({ outage }) => outage)) return "Cannot send"
  return channels.some(({ agentFailure }) => agentFailure) ? "Agent failing" : undefined
}

const Health = ({ status: { data, error } }: { status: Loaded<Status> }) => {
  if (data === undefined && error === undefined) return null
  const noStatus = error instanceof Refused ? "Not healthy" : "Reconnecting…"
  const trouble = error !== undefined ? noStatus : data && troubleIn(data)
  return <Badge label={trouble ?? "Healthy"} tone={trouble ? "bad" : "good"} />
}

/** The last two are columns of their own on a wide screen. */
const tabs = [
  { to: "/inbox", label: "Messages" },
  { to: "/sessions", label: "Sessions" },
  { to: "/schedules", label: "Schedules" },
  { to: "/send", label: "Send" },
  { to: "/channels", label: "Channels", class: "narrow" },
  { to: "/chat", label: "Chat", class: "narrow" }
]

const focusSearch = (event: KeyboardEvent) => {
  const isTyping = event.target instanceof Element && event.target.matches("textarea, input, select")
  const search = document.getElementById("search")
  if (event.key !== "/" || isTyping || search === null) return
  event.preventDefault()
  search.focus()
}

export const Console = () => {
  const status = useLoaded<Status>("api/status")
  const [path] = useLocation()
  const tab = tabs.find(({ to }) => to === path)?.to ?? "/inbox"
  const pane = status.data?.pane
  const channels = status.data?.channels.map(({ channel }) => channel) ?? []
  useEffect(() => {
    if (isUnauthorized(status.error)) askForToken()
  }, [status.error])
  useEffect(() => {
    addEventListener("keydown", focusSearch)
    return () => removeEventListener("keydown", focusSearch)
  }, [])

  return (
    <>
      <Bar onSignOut={signOut}>
        <p role="status">
          <Health status={status} />
        </p>
        <nav aria-label="Pages">
          {tabs
            .filter(({ to }) => to !== "/chat" || pane)
            .map(({ to, label, class: look }) => (
              <Link key={to} href={to} className={look} aria-current={to === tab ? "page" : undefined}>
                {label}
              </Link>
            ))}
        </nav>
      </Bar>
      <main data-tab={tab}>
        <Overview status={status} />
        <div class="middle">
          <Questions />
          <Switch>
            <Route path="/sessions">
              <Sessions channels={channels} />
            </Route>
            <Route path="/schedules">
              <Schedules />
            </Route>
            <Route path="/send">
              <SendForm channels={channels} />
            </Route>
            <Route>
              <Messages queue={path === "/outbox" ? "outbox" : "inbox"} channels={channels} />
            </Route>
          </Switch>
        </div>
        {pane && <Chat channel={pane} />}
      </main>
      <Notice />
    </>
  )
}
