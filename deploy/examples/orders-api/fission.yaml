project: orders-api

functions:
  orders:
    language: nodejs
    route: /orders/{id}
    methods: [GET, PUT, DELETE]
    access: public
    cors:
      origins: [https://shop.example.com] # Your page's.
    secrets: [API_TOKEN]
