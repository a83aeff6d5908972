"""Single sign-on. django-allauth speaks OpenID Connect, and loads only if it is set up."""
