// Drives the Firefox at the path given, for browsers_test.go. Each line of input
// is a call, and gets a line of output. Firefox ends when the input does.
import { createInterface } from "node:readline";
import puppeteer from "puppeteer-core";

const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: process.argv[2],
  timeout: 120_000,
  // Puppeteer's profile has most of the other background traffic off already.
  extraPrefsFirefox: {
    "app.normandy.enabled": false,
    "app.update.disabledForTesting": true,
    "browser.region.update.enabled": false,
    "datareporting.healthreport.uploadEnabled": false,
    "datareporting.policy.dataSubmissionEnabled": false,
    "datareporting.usage.uploadEnabled": false,
    "extensions.systemAddon.update.enabled": false,
    "extensions.update.enabled": false,
    "media.gmp-manager.updateEnabled": false,
    "network.captive-portal-service.enabled": false,
    "network.connectivity-service.enabled": false,
    "network.dns.disabled": true,
    "toolkit.telemetry.enabled": false,
  },
});
const page = await browser.newPage();
const complaints = [];
page.on("pageerror", (error) => complaints.push(error.message));
page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));

const calls = {
  async visit({ text, x }) {
    await page.setViewport({ width: x, height: 900 });
    await page.goto(text, { timeout: 60_000 });
  },
  eval: ({ text }) => page.evaluate(text),
  move: ({ x, y }) => page.mouse.move(x, y),
  button: ({ down }) => (down ? page.mouse.down() : page.mouse.up()),
  key: ({ text, down }) => (down ? page.keyboard.down(text) : page.keyboard.up(text)),
  complaints: () => complaints.splice(0).join("\n"),
};

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  try {
    console.log(JSON.stringify({ value: await calls[call.name](call) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
await browser.close();
