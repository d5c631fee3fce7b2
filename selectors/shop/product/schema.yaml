key: [sku]
fields:
  sku: {type: text, description: The shop's article number}
  name: {type: text, description: The product's name}
  price:
    type: price
    description: What a buyer pays now for one unit
    required: {unless: {availability: out_of_stock}}
  availability: {type: availability, description: Whether it can be ordered}
  images: {type: url, many: true, required: false, description: The product's photos}
