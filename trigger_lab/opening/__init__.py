"""Lessons that are live on opening: an extension of Jupyter's server, and one of its page.

plan.py decides which cells may run unasked, with the guards of folder.py. server.py tells the
page, where static/opening.js runs them and static/answers.js keeps the learner's code.
extension/ is the source of the page's entry, and install/ has the files that Jupyter is given.
"""
