/** The open questions, each with all of its text and the means to answer it. */
import { useState } from "preact/hooks"
import type { Decision, OpenQuestion } from "../src/programs/http/api/QuestionViews.js"
import { Action } from "./Actions.js"
import { Card, facts, placeOf, Time } from "./Controls.js"
import { type Items, post } from "./Gateway.js"
import { useLoaded } from "./Loaded.js"

type Decide = (decision: Decision) => () => Promise<unknown>

const SeveralChoices = ({ options, decide }: { options: ReadonlyArray<string>; decide: Decide }) => {
  const [chosen, setChosen] = useState<ReadonlyArray<number>>([])
  const [first, ...others] = chosen.toSorted((a, b) => a - b)
  const toggle = (number: number) =>
    setChosen(chosen.includes(number) ? chosen.filter((each) => each !== number) : [...chosen, number])
  return (
    <>
      {options.map((label, index) => (
        <label>
          <input type="checkbox" onChange={() => toggle(index + 1)} />
          {label}
        </label>
      ))}
      {first === undefined ? (
        <button type="button" disabled>
          Choose
        </button>
      ) : (
        <Action class="primary" run={decide({ action: "choose", choices: [first, ...others] })}>
          Choose
        </Action>
      )}
    </>
  )
}

const Question = ({ of: { code, channel, target, asker, text, asks, expiresAt } }: { of: OpenQuestion }) => {
  const [words, setWords] = useState("")
  const decide: Decide = (decision) => () => post(`api/questions/${encodeURIComponent(channel)}/${code}`, decision)
  const isApproval = asks.kind === "approval"
  const takesText = asks.kind === "text" || (asks.kind === "choice" && asks.allowText)
  const label = takesText ? "Your answer" : `What to tell the agent if you ${isApproval ? "deny" : "skip"} this`
  const whose = asker?.name ? `${asker.name} (${asker.id})` : asker?.id !== target.id && asker?.id
  return (
    <li>
      <p class="muted">
        <code>{code}</code> {facts(placeOf(channel, target), whose)} · until <Time at={expiresAt} />
      </p>
      <pre>{text}</pre>
      <div class="actions">
        {isApproval && (
          <Action class="primary" run={decide({ action: "approve" })}>
            Approve
          </Action>
        )}
        {isApproval && asks.toolKind && (
          <Action run={decide({ action: "approve_session" })}>Approve all {asks.toolKind} tools for the session</Action>
        )}
        {asks.kind === "choice" &&
          (asks.multiple ? (
            <SeveralChoices options={asks.options} decide={decide} />
          ) : (
            asks.options.map((option, index) => (
              <Action run={decide({ action: "choose", choices: [index + 1] })}>{option}</Action>
            ))
          ))}
      </div>
      <div class="field">
        <textarea
          rows={1}
          aria-label={label}
          placeholder={label}
          onInput={(event) => setWords(event.currentTarget.value)}
        />
        {takesText && (
          <Action class="primary" run={decide({ action: "text", text: words })}>
            Answer
          </Action>
        )}
        <Action run={decide({ action: "deny", text: words })}>{isApproval ? "Deny" : "Skip"}</Action>
      </div>
    </li>
  )
}

export const Questions = () => {
  const { data } = useLoaded<Items<OpenQuestion>>("api/questions")
  if (!data?.items.length) return null
  return (
    <Card title="Questions" class="questions">
      <ul aria-live="polite">
        {data.items.map((question) => (
          <Question key={`${question.channel}/${question.code}`} of={question} />
        ))}
      </ul>
    </Card>
  )
}
