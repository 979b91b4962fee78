// A job that a schedule calls. It checks that the site in SITE_URL answers, and logs the outcome.

// A missing or malformed URL fails here, while the code loads, so the deploy is refused and no run fails at night.
const site = new URL(process.env.SITE_URL);
const timeoutMs = 10_000;

async function check() {
  try {
    const response = await fetch(site, { method: "HEAD", signal: AbortSignal.timeout(timeoutMs) });
    return { up: response.ok, detail: `status ${response.status}` };
  } catch (error) {
    return { up: false, detail: error.cause?.message ?? error.message };
  }
}

module.exports = async function () {
  const { up, detail } = await check();
  const report = `${site.host} is ${up ? "up" : "down"}: ${detail}`;
  console.log(report);
  return { status: up ? 200 : 503, body: report };
};
