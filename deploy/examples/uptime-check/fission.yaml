project: uptime-check

functions:
  uptime-check:
    language: nodejs
    timeout: 20s
    env:
      SITE_URL: https://example.com # Your site's.
    schedules:
      regular:
        cron: "*/5 * * * *"
