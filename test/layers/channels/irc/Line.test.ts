import { FastCheck as fc } from "effect"
import { describe, expect, it } from "vitest"
import { normalize } from "../../../../src/layers/channels/irc/Inbound.js"
import { fold, formatLine, formatTags, isTarget, parseLine } from "../../../../src/layers/channels/irc/Line.js"

const seeded = { seed: 1459, numRuns: 1500 }
const pieces = ["@", ":", " ", " :", ";", "=", "\\", "!", "#a", "PRIVMSG", "001", "\r", "\n", "\0", "\x01", "é", "😀"]
const noise = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ maxLength: 4 }))).map((parts) => parts.join(""))

describe("IRC lines", () => {
  it("reads tags, source, command and parameters", () => {
    expect(parseLine("@a=b\\:c\\sd\\\\\\x=\\;bot :n!u@h privmsg  #c :hi :) ")).toEqual({
      tags: new Map([
        ["a", "b;c d\\x="],
        ["bot", ""]
      ]),
      source: "n!u@h",
      command: "PRIVMSG",
      params: ["#c", "hi :) "]
    })
    expect(parseLine("PING :")?.params).toEqual([""])
    expect(parseLine(":s 005 me A:b C ")?.params).toEqual(["me", "A:b", "C"])
    expect(["", ":s", "@a :s", "12 x", "<html>"].map(parseLine)).toEqual(Array(5).fill(undefined))
  })

  it("makes a well-formed line or nothing of any input, and any line can be normalized", () => {
    const input = fc.oneof(
      noise,
      noise.map((text) => `:n!u@h PRIVMSG ${text}`)
    )
    const holds = (text: string) => {
      const line = parseLine(text)
      if (line === undefined) return
      expect(line.command).toMatch(/^([A-Z]+|\d{3})$/)
      for (const param of line.params.slice(0, -1)) expect(param).toMatch(/^[^ :][^ ]*$/)
      expect(normalize({ id: "1", line, nick: "bot", caseMapping: "ascii" }, [])?.body?.text ?? "").not.toMatch(
        /[^\P{Cc}\t]/u
      )
    }
    fc.assert(fc.property(input, holds), seeded)
  })

  it("writes a tag that reads back as it was, whatever it holds", () => {
    const holds = (value: string) => {
      const written = formatTags({ "+reply": value })
      expect(written).not.toMatch(/[\r\n]/)
      expect([...parseLine(`${written}TAGMSG #a`)!.tags]).toEqual([["+reply", value.replaceAll("\0", "")]])
    }
    fc.assert(fc.property(noise, holds), { ...seeded, numRuns: 200 })
  })

  it("writes one command with just its own parameters, whatever they hold", () => {
    const holds = (target: string, text: string) => {
      const [written = "", ...rest] = formatLine("PRIVMSG", target, text).split(/\r\n|[\r\n]/)
      expect(rest).toEqual([""])
      const words = text
        .replace(/[\r\n]+/g, " ")
        .replaceAll("\0", "")
        .replaceAll("\x01", "")
      expect(parseLine(written)).toMatchObject({ command: "PRIVMSG", params: [expect.any(String), words] })
    }
    fc.assert(fc.property(noise, noise, holds), seeded)
  })

  it("takes one nick or channel as a target, and no list or mask", () => {
    expect(["alice", "[a]|b", "#ops", "#żółć", "&local"].filter((name) => !isTarget(name))).toEqual([])
    expect(["", "a,b", "#a b", "a\r\nQUIT", "$*", "@#ops", ":a", "a@b", `#${"é".repeat(40)}`].filter(isTarget)).toEqual(
      []
    )
  })

  it("folds case as the server says", () => {
    expect(["rfc1459", "strict-rfc1459", "ascii"].map((mapping) => fold("A[\\]^É", mapping))).toEqual([
      "a{|}~É",
      "a{|}^É",
      "a[\\]^É"
    ])
  })
})

describe("IRC messages", () => {
  const heard = (text: string) =>
    normalize({ id: "1", line: parseLine(text)!, nick: "Bot[1]", caseMapping: "rfc1459" }, ["#Ops"])

  it("knows a sender by account, and never by nick alone", () => {
    expect(heard("@account=alice :Al!u@h PRIVMSG bot{1} :hi")).toMatchObject({
      sender: { id: "alice", name: "Al" },
      target: { kind: "direct", id: "al" }
    })
    expect(heard(":alice!u@h PRIVMSG Bot[1] :hi")?.sender?.id).toBe("alice!u@h")
    expect(heard("@bot :b!u@h PRIVMSG #ops :hi")?.sender?.isBot).toBe(true)
  })

  it("spells a channel as the config does", () => {
    expect(["#OPS", "#Other"].map((name) => heard(`:a!u@h PRIVMSG ${name} :hi`)?.target.id)).toEqual(["#Ops", "#other"])
  })

  it("finds its nick as a whole word, and takes it off the front of a command", () => {
    expect(heard(":a!u@h PRIVMSG #ops :bot{1}: /cancel")).toMatchObject({ mentioned: true, body: { text: "/cancel" } })
    expect(heard(":a!u@h PRIVMSG #ops :ask Bot[1]?")?.mentioned).toBe(true)
    expect(heard(":a!u@h PRIVMSG #ops :note: roBot[1] and Bot[1]_")).toMatchObject({
      mentioned: false,
      body: { text: "note: roBot[1] and Bot[1]_" }
    })
  })

  it("reads an action and coloured text, and ignores other CTCP and servers", () => {
    expect(heard(":a!u@h PRIVMSG #ops :\x01ACTION \x02waves\x02 \x0304,12twice\x03\x01")?.body?.text).toBe(
      "* a waves twice"
    )
    expect(heard(":a!u@h PRIVMSG Bot[1] :\x01VERSION\x01")).toBeUndefined()
    expect(heard(":irc.test PRIVMSG Bot[1] :hello")).toBeUndefined()
  })
})
