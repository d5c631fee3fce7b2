layouts:
  - fields:
      sku: //span[@class='sku']
      name: //h1
      price: //p[@class='price']
      availability: //p[@class='stock']
      images: //div[@class='gallery']/img
