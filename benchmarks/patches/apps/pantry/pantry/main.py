from itertools import count
from statistics import mean

from fastapi import FastAPI, HTTPException, Query
from pydantic import BaseModel, Field

app = FastAPI(title="Pantry")

GRAMS = {"g": 1, "kg": 1000, "oz": 28.35, "lb": 453.6}
recipes = {
    1: {"id": 1, "title": "Dal", "servings": 4, "calories_each": 300},
    2: {"id": 2, "title": "Soda bread", "servings": 8, "calories_each": 210},
}
ratings = {1: [5, 4], 2: []}
ids = count(3)


class NewRecipe(BaseModel):
    title: str = Field(min_length=1, max_length=80)
    servings: int = Field(ge=0, le=100)
    calories: int = Field(ge=0, le=100_000)


class RecipeChange(BaseModel):
    title: str | None = Field(None, min_length=1, max_length=80)


class Recipe(BaseModel):
    id: int
    title: str
    servings: int
    calories_each: int


class Rating(BaseModel):
    stars: int = Field(ge=1, le=5)


def find(recipe_id):
    if recipe_id not in recipes:
        raise HTTPException(404, "No such recipe")
    return recipes[recipe_id]


@app.get("/recipes", response_model=list[Recipe])
def list_recipes():
    return list(recipes.values())


@app.post("/recipes", response_model=Recipe, status_code=201)
def add_recipe(new: NewRecipe):
    each = new.calories // new.servings
    recipe = {"id": next(ids), "title": new.title, "servings": new.servings, "calories_each": each}
    recipes[recipe["id"]] = recipe
    ratings[recipe["id"]] = []
    return recipe


@app.get("/recipes/{recipe_id}", response_model=Recipe)
def read_recipe(recipe_id: int):
    return find(recipe_id)


@app.patch("/recipes/{recipe_id}", response_model=Recipe)
def change_recipe(recipe_id: int, change: RecipeChange):
    recipe = find(recipe_id)
    for field, value in change.model_dump(exclude_unset=True).items():
        recipe[field] = value.strip()
    return recipe


@app.post("/recipes/{recipe_id}/ratings", status_code=201)
def rate(recipe_id: int, rating: Rating):
    find(recipe_id)
    ratings[recipe_id].append(rating.stars)
    return {"stars": rating.stars}


@app.get("/recipes/{recipe_id}/score")
def score(recipe_id: int):
    find(recipe_id)
    stars = ratings[recipe_id]
    return {"votes": len(stars), "average": mean(stars)}


@app.get("/convert")
def convert(amount: int = Query(1, ge=0, le=10_000), unit: str = "g"):
    return {"grams": round(amount * GRAMS[unit])}
