import { describe, expect, it } from "@effect/vitest"
import { Effect, FastCheck as fc } from "effect"
import { Secrets, Send } from "postrider"
import { makeDialect } from "../../src/layers/channels/sdk/render/Dialect.js"
import { makeScrubber } from "../../src/services/internal/secrets/Scrubber.js"
import { texts } from "../layers/channels/sdk/render/Rendering.js"
import { turn } from "./live/Script.js"
import { message, narrow, scene, stored } from "./send/Scene.js"

const token = "ghp_0123456789abcdefXYZ"
const escaped = token.replace("_", "\\_")
const { scrub, scrubPiece, scrubPartial } = makeScrubber([token])

/** What a reader sees where styles and links have no characters of their own. */
const seen = async (text) => (await texts(text, makeDialect({ link: () => ["", ""] }))).join("")

describe("Markdown that would show a secret", () => {
  it.each([
    escaped,
    "ghp&#95;0123456789abcdefXYZ",
    "&#x67;hp&lowbar;0123456789abcdefXY&#90;",
    "ghp_0123456789**abc**defXYZ",
    "ghp_01234~~567~~89abcdefXYZ",
    "ghp_0123` 456 `789abcdefXYZ",
    "[ghp_0123](https://example.com/a_(b) 'a ) title')456789abcdefXYZ",
    "ghp_![0123](<https://example.com/a b>)456789abcdefXYZ",
    '[](https://example.com/ghp_0123 "title")456789abcdefXYZ',
    "[ghp_0123][1]456789abcdefXYZ\n\n[1]: https://example.com",
    "ghp_<kbd>0123</kbd>456789abcdefXYZ",
    "<details><summary>ghp_<b>0123</b>456789abcdefXYZ</summary>",
    "<https://example.com/ghp_0123>456789abcdefXYZ"
  ])("is redacted: %s", async (text) => {
    expect(await seen(text)).toContain(token)
    expect(await seen(scrub(text))).toContain("redacted")
    expect(scrub(text)).not.toMatch(/0123|def/)
  })

  it("is redacted in a link's address, around invisible characters, and over quoted lines", () => {
    expect(scrub(`[docs](https://example.com/?key=${escaped})`)).toBe("[docs](https://example.com/?key=[redacted])")
    expect(scrub("ghp_\u200b0123&shy;456789abcdefXYZ")).toBe("[redacted]")
    expect(makeScrubber(["first line\nsecond"]).scrub("> first line  \r\n> second.")).toBe("> [redacted].")
    expect(makeScrubber(["*p&ss(w)rd*"]).scrub("is \\*p&amp;ss\\(w\\)rd\\*?")).toBe("is \\*[redacted]?")
  })

  it("leaves other text as it is", () => {
    const text = "ghp0123456789abcdefXYZ, ghp_ 0123456789abcdefXYZ, [g](https://example.com) &amp; **ghp_0123**."
    expect(scrub(text)).toBe(text)
    expect(scrubPiece(text)).toEqual([text, ""])
  })

  const written = (character) => fc.constantFrom(character, character, `&#${character.charCodeAt(0)};`)
  const dress = fc.constantFrom(
    (text) => text,
    (text) => text.replace("_", "\\_"),
    (text) => `**${text}**`,
    (text) => `~~${text}~~`,
    (text) => `<kbd>${text}</kbd>`,
    (text) => `[${text}][label]`,
    (text) => `\`${text}\``,
    (text) => `\` ${text} \``,
    (text) => `[${text}](https://example.com/(a) "b")`
  )
  const disguised = fc
    .tuple(...token.match(/.{1,4}/g).map((piece) => fc.tuple(dress, fc.tuple(...Array.from(piece, written)))))
    .map((pieces) => `It is ${pieces.map(([wrap, characters]) => wrap(characters.join(""))).join("")} today.`)

  it("is redacted whole, in previews and in chunks, however it is dressed and wherever it is cut", () =>
    fc.assert(
      fc.asyncProperty(disguised, fc.nat(), async (text, place) => {
        const cut = place % text.length
        const [first, held] = scrubPiece(text.slice(0, cut))
        expect(first + scrubPiece(held + text.slice(cut)).join("")).toBe(scrub(text))
        expect(scrub(text)).toMatch(/^It is (\W|kbd)*\[redacted\]/)
        expect(await seen(scrubPartial(text.slice(0, cut)))).not.toContain(token.slice(0, 4))
      }),
      { seed: 1, numRuns: 500 }
    ))
})

describe("an escaped secret", () => {
  const provide = [Secrets.layer([token])]

  scene(
    "is in no message, edit or row, also where it would span two parts",
    { provide, platform: { capabilities: narrow } },
    function* (qa) {
      const sent = yield* Send.send(message(`${"x".repeat(30)}${escaped}`))
      const edited = yield* Send.edit(sent, { text: `Now ${escaped}` })
      expect(yield* qa.visible()).toEqual(["Now \\[redacted\\]"])
      const rows = yield* Effect.all([stored(sent.intentId), stored(edited.intentId)])
      expect(JSON.stringify([rows, qa.platform.calls])).not.toMatch(/ghp|XYZ/)
    }
  )

  for (const streaming of ["partial", "block"])
    turn(
      `is in no ${streaming} answer while that is written`,
      { settings: { token, streaming } },
      function* (qa, agent) {
        for (const chunk of ["Here:\n\n", "ghp\\_0123456", "789abcdefXYZ\n\n", "Done"]) yield* agent.say(chunk, 2000)
        yield* agent.end
        expect((yield* qa.visible()).join("\n\n")).toBe("Here:\n\n\\[redacted\\]\n\nDone")
        expect(JSON.stringify([qa.platform.calls, yield* qa.events])).not.toContain("ghp")
      }
    )
})

turn(
  "a secret with a blank line in it is not cut into two blocks",
  { settings: { token: "first-half\n\nsecond-half", streaming: "block" } },
  function* (qa, agent) {
    for (const chunk of ["first-half\n\n", "second-half\n\n", "Done"]) yield* agent.say(chunk, 2000)
    yield* agent.end
    expect(yield* qa.visible()).toEqual(["\\[redacted\\]", "Done"])
  }
)
