layouts:
  - follow:
      products: //a[@class='card']/@href
      next: //a[@class='next']/@href
