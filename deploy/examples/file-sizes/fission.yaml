project: file-sizes

functions:
  file-sizes:
    language: python
    access: public
