import falcon
import stock


class Shop:
    def on_get_item(self, request, response, item_id):
        response.media = stock.price_of(item_id)

    def on_get_refuse(self, request, response):
        raise falcon.HTTPNotFound

    def on_get_tidy(self, request, response):
        try:
            stock.price_of(0)
        except KeyError:
            response.status = 500

    def on_get_search(self, request, response):
        wanted = request.get_param("term"), request.get_header("x-shop")
        response.media = [wanted, request.cookies.get("basket"), list(request.headers)]

    def on_post_orders(self, request, response):
        response.media = stock.city_of(request.get_media())


app = falcon.App()
app.add_route("/items/{item_id:int}", Shop(), suffix="item")
for name in ("refuse", "tidy", "search", "orders"):
    app.add_route(f"/{name}", Shop(), suffix=name)
