project: slugs

functions:
  slugs:
    language: nodejs
    access: public
