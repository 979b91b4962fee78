project: webhook

functions:
  webhook:
    language: python
    methods: [POST]
    access: public
    secrets: [WEBHOOK_KEYS]
