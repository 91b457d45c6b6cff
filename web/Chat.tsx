/** The chat pane. */
import { useEffect, useRef, useState } from "preact/hooks"
import type { Line } from "../src/layers/channels/web/Transcript.js"
import { FileView, tooMuch, uploadOf } from "./ChatFiles.js"
import { Card, Time } from "./Controls.js"
import { type Conversation, type Unheard, useConversation, webhookOf } from "./Conversation.js"
import { Markup } from "./Markup.js"

type Say = Conversation["say"]

const Heard = ({ line, webhook, say }: { line: Line; webhook: string; say: Say }) => (
  <div class={`line ${line.from}`}>
    <div class="words">
      <Markup text={line.text} isHtml={line.isHtml} />
    </div>
    {line.isCut && <p class="aside">… Only the beginning is shown here.</p>}
    {line.files?.map((file) => (
      <FileView of={file} webhook={webhook} />
    ))}
    {line.buttons && (
      <div class="actions">
        {line.buttons.map(({ label, command, style }) => (
          <button type="button" class={style} onClick={() => say({ text: command, pressed: line.id })}>
            {label}
          </button>
        ))}
      </div>
    )}
    <Time at={line.at} to="minutes" />
  </div>
)

const NotHeard = ({ said: { text, files, refusal } }: { said: Unheard }) => (
  <div class="line you unheard">
    <div class="words">{text}</div>
    {files?.map(({ name }) => (
      <span class="file">{name}</span>
    ))}
    <p class="aside">{refusal ? `Not sent. ${refusal}` : "Sending…"}</p>
  </div>
)

const Composer = ({ say }: { say: Say }) => {
  const draft = useRef<HTMLTextAreaElement>(null)
  const picker = useRef<HTMLInputElement>(null)
  const [files, setFiles] = useState<ReadonlyArray<File>>([])
  const [problem, setProblem] = useState<string>()
  // An address that names a place was opened to look at that, and not to chat.
  useEffect(() => {
    if (location.hash === "") draft.current?.focus()
  }, [])

  const add = (more: FileList | null | undefined) => {
    const all = [...files, ...(more ?? [])]
    setProblem(tooMuch(all))
    if (!tooMuch(all)) setFiles(all)
    if (picker.current) picker.current.value = ""
  }
  const send = async (event: Event) => {
    event.preventDefault()
    const box = draft.current
    const text = box?.value.trim() ?? ""
    if (!box || (text === "" && files.length === 0)) return
    box.value = ""
    setFiles([])
    setProblem(undefined)
    try {
      say({ text, files: files.length > 0 ? await Promise.all(files.map(uploadOf)) : undefined })
    } catch {
      box.value = text
      setProblem("A file cannot be read, so nothing was sent.")
    }
  }

  return (
    <form class="composer" onSubmit={send}>
      {problem && <p class="trouble">{problem}</p>}
      <div class="actions">
        {files.map((file) => (
          <button type="button" title="Leave it out" onClick={() => setFiles(files.filter((each) => each !== file))}>
            {file.name} ×
          </button>
        ))}
      </div>
      <div class="field">
        <textarea
          id="draft"
          ref={draft}
          rows={1}
          aria-label="Message"
          placeholder="Message, or /help"
          onPaste={(event) => add(event.clipboardData?.files)}
          onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
        />
        <input ref={picker} type="file" multiple hidden onChange={(event) => add(event.currentTarget.files)} />
        <button type="button" onClick={() => picker.current?.click()}>
          File
        </button>
        <button class="primary">Send</button>
      </div>
    </form>
  )
}

export const Chat = ({ channel }: { channel: string }) => {
  const conversation = useConversation(channel)
  const { lines, unheard, isTyping } = conversation
  const log = useRef<HTMLDivElement>(null)
  const say: Say = (said) => {
    conversation.say(said)
    // The log is laid out from its end, so that it follows by itself, and there its position is 0.
    log.current?.scrollTo({ top: 0 })
    if (said.pressed) log.current?.focus()
  }
  return (
    <Card title="Chat" class="chat">
      <div ref={log} class="log scroll" role="log" aria-label="Conversation" tabIndex={0}>
        <div class="lines">
          {lines.length + unheard.length === 0 && (
            <p class="empty">
              Say something. Then kill the gateway in the middle of its answer, start it again, and watch the answer
              arrive.
            </p>
          )}
          {lines.map((line) => (
            <Heard key={line.id} line={line} webhook={webhookOf(channel)} say={say} />
          ))}
          {unheard.map((said) => (
            <NotHeard key={said.id} said={said} />
          ))}
          {isTyping && <p class="typing">working…</p>}
        </div>
      </div>
      <Composer say={say} />
    </Card>
  )
}
