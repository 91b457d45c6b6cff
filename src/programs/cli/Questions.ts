/** Questions are read from the store. An answer goes through the running gateway, which has the channels to show it. */
import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { answerIn, listMark, type Question } from "../../schema/Question.js"
import { oneLine } from "../../schema/text/Plain.js"
import { waitedFor } from "../../services/internal/questions/Settle.js"
import { State } from "../../services/State.js"
import { stateLayer } from "../gateway/Storage.js"
import { Decided, type Decision, type OpenQuestion, questionView } from "../http/api/QuestionViews.js"
import { runningGateway } from "../http/GatewayFiles.js"
import { hasGateway } from "../senders/Courier.js"
import { CommandFailed } from "./ExitCodes.js"
import { callGateway, whyNoAddress } from "./GatewayCall.js"
import { config, flag, json, optionalText, withConfig, withStore } from "./Options.js"
import { localTime, print } from "./Output.js"

const channel = optionalText("channel", "Only this channel.")

const waiting = (onlyChannel: string | undefined) =>
  Effect.map(
    Effect.flatMap(State, (state) => waitedFor(state)),
    (open) => open.filter(({ channel }) => (onlyChannel ?? channel) === channel)
  )

const howToAnswer = ({ code, asks }: OpenQuestion) => {
  if (asks.kind === "approval")
    return `approve ${code}${asks.toolKind ? ` [--session, for all ${oneLine(asks.toolKind)} tools]` : ""}`
  const numbers = asks.kind === "choice" && (asks.multiple ? "numbers" : "number")
  const words = (asks.kind === "text" || asks.allowText) && "words"
  return `answer ${code} <${[numbers, words].filter(Boolean).join(" or ")}>`
}

/** Nothing is cut, since whoever approves must have read all of it. The agent's lines are set off from ours. */
const narrate = (question: OpenQuestion) => {
  const { code, channel, target, asker, text, asks, expiresAt } = question
  const whose = asker ? `, for ${asker.name ? `${asker.name} (${asker.id})` : asker.id}` : ""
  const options =
    asks.kind === "choice"
      ? asks.options.map((label, index) => `${listMark(asks.options, index)} ${oneLine(label)}`)
      : []
  return [
    oneLine(
      `${code}  ${asks.kind} in ${channel}, chat ${target.label ?? target.id}${whose}, until ${localTime(expiresAt)}`
    ),
    ...[...text.split("\n"), ...options].map((line) => `  | ${line}`),
    `  postrider questions ${howToAnswer(question)}`
  ].join("\n")
}

const list = Command.make("list", { config, json, channel }, (options) =>
  Effect.flatMap(withStore(options, waiting(options.channel)), (open) =>
    print(options.json, open.map(questionView), (all) => all.map(narrate).join("\n\n") || "No question is open.")
  )
).pipe(Command.withDescription("Show the open questions in full, oldest first."))

const named = { config, json, channel, code: Args.text({ name: "code" }) }

const fail = (message: string) => new CommandFailed({ message })

const decide = (options: Command.Command.ParseConfig<typeof named>, decision: (question: Question) => Decision) =>
  withConfig({ config: options.config, only: ["state", "http"] }, (loaded) =>
    Effect.gen(function* () {
      const code = options.code.toUpperCase()
      const [question, twin] = (yield* waiting(options.channel)).filter((each) => each.code === code)
      if (question === undefined)
        return yield* fail(`No open question has the code ${code}. See: postrider questions list`)
      if (twin) return yield* fail(`${code} is open in several channels. Say which, with --channel.`)
      if (!(yield* hasGateway)) return yield* fail("No gateway is running, so no turn can hear the answer.")
      const gateway = yield* runningGateway(loaded)
      if (gateway === undefined) return yield* fail(`The gateway cannot be reached: ${whyNoAddress}.`)
      const path = `/api/questions/${encodeURIComponent(question.channel)}/${code}`
      const decided = yield* Effect.mapError(callGateway(gateway, path, Decided, decision(question)), (why) =>
        fail(`The gateway has not confirmed the answer: ${why}`)
      )
      return yield* print(options.json, decided, ({ outcome }) =>
        oneLine(`${outcome}: ${questionView(question).title}`)
      )
    }).pipe(Effect.provide(stateLayer(loaded)))
  )

const session = flag("session", "Also allow that kind of tool until the agent's session ends.")

const approve = Command.make("approve", { ...named, session }, (options) =>
  decide(options, () => ({ action: options.session ? "approve_session" : "approve" }))
).pipe(Command.withDescription("Let the agent do what it asks to."))

const words = Args.text({ name: "words" })

const deny = Command.make("deny", { ...named, words: Args.repeated(words) }, (options) =>
  decide(options, () => ({ action: "deny", text: options.words.join(" ") }))
).pipe(Command.withDescription("Deny an approval, or skip a question. Any words reach the agent."))

/** Words are read as in a chat. Those that name no option go as text, and the gateway says if they do not fit. */
const decisionIn = (text: string, { asks }: Question): Decision => {
  const answer = answerIn(text, asks)
  return answer?._tag === "Chosen"
    ? { action: "choose", choices: Arr.map(answer.indexes, (index) => index + 1) }
    : { action: "text", text }
}

const answer = Command.make("answer", { ...named, words: Args.atLeast(words, 1) }, (options) =>
  decide(options, (question) => decisionIn(options.words.join(" "), question))
).pipe(Command.withDescription("Answer with an option's number or label, or with words."))

export const questions = Command.make("questions").pipe(
  Command.withDescription("What agents have asked, and are waiting for."),
  Command.withSubcommands([list, approve, deny, answer])
)
