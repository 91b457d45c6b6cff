/** The console in Chromium, which `.ci/install-chromium` installs. */
import { type Browser, chromium } from "playwright-core"
import { afterAll, beforeAll, expect, onTestFinished } from "vitest"

export const soon = (read) => expect.poll(read, { timeout: 30_000 })

export const phone = { viewport: { width: 390, height: 780 }, hasTouch: true, isMobile: true }
const desk = { viewport: { width: 1440, height: 800 } }

/** Starts a browser for the tests of one file. */
export const useBrowser = () => {
  let browser: Browser
  beforeAll(async () => {
    // Every name fails to resolve, so that the browser reaches nothing but these tests' own servers.
    const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    browser = await chromium.launch({ executablePath: "/usr/bin/chromium", args })
  })
  afterAll(() => browser.close())

  /** A page that fails its test if a script throws, or if its policy has to block anything. */
  const newPage = async (device: object = desk) => {
    const page = await browser.newPage(device)
    const faults = []
    page.setDefaultTimeout(30_000)
    page.on("pageerror", (error) => faults.push(error.message))
    page.on("console", (entry) => entry.text().includes("Content Security Policy") && faults.push(entry.text()))
    onTestFinished(async () => {
      await page.close()
      expect(faults).toEqual([])
    })
    return page
  }

  const signIn = async ({ url, token }, device?: object) => {
    const page = await newPage(device)
    const notFound = []
    page.on("response", (response) => response.status() === 404 && notFound.push(response.url()))
    const type = async (label, text) => {
      await page.getByLabel(label, { exact: true }).fill(text)
      await page.keyboard.press("Enter")
    }
    await page.goto(url)
    await type("Token", "not the token")
    await page.getByText("That is not the token.").waitFor()
    await page.getByLabel("Token").fill(token)
    await page.getByRole("button", { name: "Sign in" }).dblclick()
    await page.getByText("Healthy", { exact: true }).waitFor()
    return {
      page,
      notFound,
      say: (text) => type("Message", text),
      lines: (from) => page.locator(`.line.${from} .words`).allInnerTexts(),
      rows: () => page.locator(".row > :first-child").allInnerTexts(),
      steps: () => page.locator(".timeline strong").allInnerTexts(),
      go: (name) => page.getByRole("link", { name, exact: true }).first().click(),
      press: (name) => page.getByRole("button", { name, exact: true }).click()
    }
  }

  return { newPage, signIn, bare: () => browser.newPage() }
}
