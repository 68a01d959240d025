name: Bug report
description: Something doesn't work as the manual says.
body:
  - type: textarea
    id: problem
    attributes:
      label: What happened?
      description: Say what you did, what you expected, and what happened instead.
    validations:
      required: true
  - type: textarea
    id: doctor
    attributes:
      label: The doctor's output
      description: >-
        If you host the bot, run `gentle-rain doctor --channel ID` and paste all that it prints.
        It holds no token and no member's name. If you don't host the bot, say so.
      render: text
    validations:
      required: true
  - type: textarea
    id: log
    attributes:
      label: The log
      description: The lines from the time of the problem, if you have them.
      render: text
