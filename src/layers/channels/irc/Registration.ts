import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { ChannelError } from "../../../channel-message.js"
import { formatLine, type Line } from "./Line.js"
import { unreachable, type Wire } from "./Wire.js"

export interface Login {
  readonly nick: string
  readonly password?: Redacted.Redacted | undefined
  readonly sasl?: { readonly account: string; readonly password: Redacted.Redacted } | undefined
}

const wanted = ["account-tag", "echo-message", "message-tags", "sasl"]

/** https://ircv3.net/specs/extensions/sasl-3.1: pieces of 400, and `+` after a last piece that is full. */
const credentials = ({ account, password }: NonNullable<Login["sasl"]>): string => {
  const encoded = Buffer.from(`\0${account}\0${Redacted.value(password)}`).toString("base64")
  const pieces = [...(encoded.match(/.{1,400}/g) ?? []), ...(encoded.length % 400 === 0 ? ["+"] : [])]
  return pieces.map((piece) => formatLine("AUTHENTICATE", piece)).join("")
}

const refused = (message: string) => Effect.fail(new ChannelError({ kind: "auth", message }))

/** Logs in. With `sasl` set it never goes on without the account. A nick that is taken gets up to three underscores. */
export const register = (wire: Wire, { nick, password, sasl }: Login): Effect.Effect<void, ChannelError> => {
  const offered: Array<string> = []
  let underscores = ""
  let loggedIn = sasl === undefined
  const say = (command: string, ...params: Array<string>): undefined => {
    wire.write(formatLine(command, ...params))
  }
  const noSasl = refused("The IRC server does not offer SASL, which `sasl` needs")

  const negotiate = ([, verb, ...rest]: Line["params"]) => {
    if (verb === "ACK" && sasl) return say("AUTHENTICATE", "PLAIN")
    if (verb === "ACK" || verb === "NAK") return say("CAP", "END")
    if (verb !== "LS") return undefined
    offered.push(...(rest.at(-1) ?? "").split(" ").map((capability) => capability.replace(/=.*/, "")))
    if (rest.length > 1) return undefined
    if (sasl && !offered.includes("sasl")) return noSasl
    const asked = wanted.filter((name) => offered.includes(name) && (name !== "sasl" || sasl))
    return asked.length > 0 ? say("CAP", "REQ", asked.join(" ")) : say("CAP", "END")
  }

  const step = ({ command, params }: Line) => {
    switch (command) {
      case "CAP":
        return negotiate(params)
      case "AUTHENTICATE":
        if (sasl) wire.write(credentials(sasl))
        return undefined
      case "903":
        loggedIn = true
        return say("CAP", "END")
      case "433":
      case "437":
        underscores += "_"
        if (underscores.length > 3) return Effect.fail(unreachable(`The IRC nick ${nick} is taken`))
        return say("NICK", nick + underscores)
      case "432":
      case "464":
      case "465":
      case "902":
      case "904":
      case "905":
        return refused(`The IRC server refused the login (${command}): ${params.at(-1)}`)
      case "001":
        return loggedIn ? Effect.void : noSasl
      default:
        return undefined
    }
  }

  const opening = [
    formatLine("CAP", "LS", "302"),
    password ? formatLine("PASS", Redacted.value(password)) : "",
    formatLine("NICK", nick),
    formatLine("USER", "postrider", "0", "*", "Postrider")
  ]
  return wire.exchange(opening.join(""), step)
}
