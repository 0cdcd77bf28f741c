# By operation and language. No example holds an id: ids are to be found by walking the lists.

search_books:
  en:
    arguments:
      - {author: Jane Austen}
      - {query: Sherlock Holmes}
      - {genre: poetry, available: true}
      - {language: Russian, sort: oldest}
      - {genre: novel, sort: rating, page: 2, per_page: 5}
  es:
    arguments: [{author: Cervantes}, {language: Spanish, available: true}]
  fr:
    arguments: [{author: Jules Verne}, {query: Madame Bovary}]
  de:
    arguments: [{author: Kafka}]
  ja:
    arguments: [{language: Japanese, sort: newest}]
  ar:
    arguments: [{language: Arabic}]

list_branches:
  en:
    arguments: [{}, {open_sundays: true}]

list_members:
  en:
    arguments: [{name: Amara Inkwell}, {name: Kwame}, {card_status: suspended}, {page: 2}]
  es:
    arguments: [{name: Mateo}]
  fr:
    arguments: [{name: Chloé Marquepage}]
  de:
    arguments: [{name: Jonas Lesezeichen}]
